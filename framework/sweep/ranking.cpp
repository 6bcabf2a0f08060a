#include "ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "text.h"

namespace troupe {
namespace {

std::string csv_cell(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_number()) return value.dump();
  const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  std::string cell =
      first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string::npos
          ? "\"'"
          : "\"";
  for (const char c : text) cell += c == '"' ? "\"\"" : std::string(1, c);
  return cell + "\"";
}

std::string csv_line(const Json& values) {
  std::vector<std::string> cells;
  for (const Json& value : values) cells.push_back(csv_cell(value));
  return join(cells, ",") + "\r\n";
}

std::string in_columns(const std::vector<std::vector<std::string>>& lines) {
  std::vector<std::size_t> widths(lines[0].size());
  for (const auto& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const auto& cells : lines) {
    for (std::size_t i = 0; i + 1 < cells.size(); ++i)
      text += fmt::format("{:{}}  ", cells[i], widths[i]);
    text += cells.back() + "\n";
  }
  return text;
}

}  // namespace

double interquartile_mean(std::vector<double> values) {
  std::ranges::sort(values);
  const auto cut = std::ssize(values) / 4;
  return std::reduce(values.begin() + cut, values.end() - cut) /
         static_cast<double>(std::ssize(values) - 2 * cut);
}

std::pair<double, double> bootstrap_interval(const std::vector<double>& values) {
  constexpr int kResamples = 4000, kTail = kResamples / 40;
  Random random(0);
  std::vector<double> means(kResamples), resample(values.size());
  for (double& mean : means) {
    for (double& value : resample) value = values[random.below(static_cast<int>(values.size()))];
    mean = interquartile_mean(resample);
  }
  std::ranges::sort(means);
  return {means[kTail], means[kResamples - 1 - kTail]};
}

Ranking::Ranking(const std::vector<Trial>& trials, const Sweep& sweep)
    : seeds_(sweep.seeds), score_(sweep.score) {
  for (const Trial& trial : trials) {
    std::vector<double> scores;
    for (const auto& [seed, score] : trial.scores) scores.push_back(score);
    Row& row = rows_.emplace_back(Row{&trial});
    if (!scores.empty()) row.mean = interquartile_mean(scores);
    if (scores.size() > 1) row.interval = bootstrap_interval(scores);
  }
  std::ranges::stable_sort(rows_, {}, [&](const Row& row) {
    const double sign = sweep.lower_is_better ? 1 : -1;
    // Scores tie where a task has a maximum, and the trial with no poor seed is then the safer.
    const auto [low, high] = row.interval.value_or(std::pair(0.0, 0.0));
    return std::tuple(!row.mean, row.trial->scores.size() < seeds_.size(),
                      sign * row.mean.value_or(0), std::max(sign * low, sign * high));
  });
}

std::string Ranking::table() const {
  const auto shown = [](const Json& value) { return json_text(value); };
  std::vector<std::vector<std::string>> lines{{"rank", "trial", score_, "95% interval", "seeds"}};
  for (const auto& [key, value] : rows_[0].trial->settings.items()) {
    const std::string quoted = shown(key);
    lines[0].push_back(quoted.substr(1, quoted.size() - 2));
  }
  for (const auto& [trial, mean, interval] : rows_) {
    lines.push_back(
        {mean ? std::to_string(lines.size()) : "-", trial->name,
         mean ? fmt::format("{:.5g}", *mean) : "failed",
         interval ? fmt::format("{:.5g} to {:.5g}", interval->first, interval->second) : "-",
         fmt::format("{} of {}", trial->scores.size(), seeds_.size())});
    for (const Json& value : trial->settings) lines.back().push_back(shown(value));
  }
  return in_columns(lines);
}

std::string Ranking::csv() const {
  Json head{"rank", "trial", "interquartile_mean", "interval_low", "interval_high"};
  for (const auto& [key, value] : rows_[0].trial->settings.items()) head.push_back(key);
  for (const std::int64_t seed : seeds_) head.push_back("seed_" + std::to_string(seed));
  head.push_back("failure");
  std::string text = csv_line(head);
  int rank = 0;
  for (const auto& [trial, mean, interval] : rows_) {
    Json line{mean ? Json(++rank) : Json(), trial->name, mean ? Json(*mean) : Json(),
              interval ? Json(interval->first) : Json(),
              interval ? Json(interval->second) : Json()};
    for (const Json& value : trial->settings) line.push_back(value);
    for (const std::int64_t seed : seeds_)
      line.push_back(trial->scores.contains(seed) ? Json(trial->scores.at(seed)) : Json());
    line.push_back(trial->failure);
    text += csv_line(line);
  }
  // Without the mark, Excel would misread all but ASCII.
  return std::ranges::all_of(text, [](unsigned char c) { return c < 128; }) ? text
                                                                            : "\uFEFF" + text;
}

}  // namespace troupe

#include "statistics.h"

#include <algorithm>
#include <cmath>
#include "joint_spec.h"

namespace troupe {

void MetricMeans::add(const MetricMeans& other) {
  for (std::size_t i = 0; i < other.sums_.size(); ++i) {
    sums_[i] += other.sums_[i];
    counts_[i] += other.counts_[i];
  }
}

void MetricMeans::clear() {
  std::ranges::fill(sums_, 0);
  std::ranges::fill(counts_, 0);
}

NamedValues MetricMeans::named(const std::vector<std::string>& names) const {
  NamedValues values;
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    if (counts_[i] > 0) values.emplace_back(names[i], sums_[i] / static_cast<double>(counts_[i]));
  }
  return values;
}

void MetricMeans::save(ByteWriter& writer) const {
  writer.write(sums_);
  writer.write(counts_);
}

void MetricMeans::load(ByteReader& reader, std::size_t count) {
  reader.read(sums_);
  reader.read(counts_);
  const auto is_count = [](std::int64_t each) { return each >= 0 && each < 1 << 20; };
  if (sums_.size() != count || counts_.size() != count ||
      !std::ranges::all_of(sums_, [](double sum) { return std::isfinite(sum); }) ||
      !std::ranges::all_of(counts_, is_count)) {
    throw Error("its metrics are impossible");
  }
}

std::optional<double> EpisodeSummary::find(const std::string& key) const {
  if (episodes == 0) return std::nullopt;
  if (key == "mean_return") return mean_return;
  if (key == "std_return") return std_return;
  if (key == "mean_length") return mean_length;
  for (const auto& [name, value] : metrics) {
    if (key == name) return value;
  }
  return std::nullopt;
}

EpisodeSummary summarize(const std::deque<Episode>& episodes, const EnvSpec& spec) {
  if (episodes.empty()) return {};
  const auto mean_of = [&](auto quantity) {
    double total = 0;
    for (const Episode& episode : episodes) total += static_cast<double>(quantity(episode));
    return total / static_cast<double>(episodes.size());
  };
  EpisodeSummary summary{.episodes = std::ssize(episodes),
                         .mean_return = mean_of([](const Episode& e) { return e.total_reward; }),
                         .mean_length = mean_of([](const Episode& e) { return e.length; })};
  // Rounding in the sum would make equal returns look varied.
  const double first = episodes.front().total_reward;
  if (std::ranges::count(episodes, first, &Episode::total_reward) == summary.episodes)
    summary.mean_return = first;
  summary.std_return = std::sqrt(
      mean_of([&](const Episode& e) { return std::pow(e.total_reward - summary.mean_return, 2); }));
  MetricMeans means(spec.metrics.size());
  for (std::size_t i = 0; i < spec.metrics.size(); ++i) {
    for (const Episode& episode : episodes) {
      if (!std::isnan(episode.metrics[i])) means.add(i, episode.metrics[i]);
    }
  }
  summary.metrics = means.named(metric_keys(spec));
  if (!spec.game) return summary;
  // Each player counts alike, however many of the episodes it took part in.
  MetricMeans of_players(1);
  for (const auto& [name, value] : summary.metrics) {
    if (name.starts_with("players/")) of_players.add(0, value);
  }
  for (const auto& [name, value] : of_players.named({""})) summary.mean_return = value;
  return summary;
}

void WorkerTally::add(const WorkerTally& other) {
  for (const auto count :
       {&WorkerTally::steps, &WorkerTally::rollouts, &WorkerTally::dropped_rollouts,
        &WorkerTally::total_lag, &WorkerTally::restarts, &WorkerTally::bytes_to,
        &WorkerTally::bytes_from}) {
    this->*count += other.*count;
  }
  seconds += other.seconds;
}

void RecentEpisodes::add(const Episode& episode) {
  if (episodes_.size() == kCapacity) episodes_.pop_front();
  episodes_.push_back(episode);
}

std::deque<Episode> RecentEpisodes::newest(std::int64_t steps, std::size_t least) const {
  std::deque<Episode> taken;
  for (auto episode = episodes_.rbegin(); episode != episodes_.rend(); ++episode) {
    steps -= episode->length;
    if (steps < 0 && taken.size() >= least) break;
    taken.push_front(*episode);
  }
  return taken;
}

std::optional<double> RecentEpisodes::settled_mean_return() const {
  if (episodes_.size() < kCapacity) return std::nullopt;
  double total = 0;
  for (const Episode& episode : episodes_) total += episode.total_reward;
  return total / kCapacity;
}

void RecentEpisodes::forget_metrics(std::size_t count) {
  for (Episode& episode : episodes_) episode.metrics.assign(count, NAN);
}

HostTensor RecentEpisodes::to_tensor(std::size_t metric_count) const {
  std::vector<double> values;
  for (const Episode& episode : episodes_) {
    values.insert(values.end(), {episode.total_reward, static_cast<double>(episode.length)});
    for (const double value : episode.metrics)
      values.push_back(std::isnan(value) ? kAbsent : value);
  }
  const Shape shape{std::ssize(episodes_), static_cast<std::int64_t>(2 + metric_count)};
  return HostTensor::from_values({DType::f64, shape}, values);
}

RecentEpisodes RecentEpisodes::from_tensor(const HostTensor& tensor) {
  RecentEpisodes recent;
  const std::int64_t width = tensor.type.shape[1];
  for (std::int64_t i = 0; i < tensor.type.shape[0]; ++i) {
    const auto row = tensor.as<double>().subspan(i * width, width);
    Episode episode{0, row[0], std::llround(row[1]), {row.begin() + 2, row.end()}};
    std::ranges::replace(episode.metrics, kAbsent, NAN);
    recent.add(episode);
  }
  return recent;
}

}  // namespace troupe

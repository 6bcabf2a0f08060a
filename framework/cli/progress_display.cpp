#include "progress_display.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "commands.h"

namespace troupe::cli {
namespace {

std::string as_duration(double seconds) {
  const std::int64_t whole = std::llround(std::clamp(seconds, 0.0, 1e12));
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string shares_of(const Progress& progress) {
  if (!progress.time) return "";
  const auto [environment, acting, learning, waiting] = progress.time->shares;
  return fmt::format(" | env {:.0f}% act {:.0f}% learn {:.0f}% wait {:.0f}%", 100 * environment,
                     100 * acting, 100 * learning, 100 * waiting);
}

}  // namespace

std::string format_return(double value) {
  const bool is_usual = value == 0 || (std::abs(value) >= 0.1 && std::abs(value) < 1e7);
  return is_usual ? fmt::format("{:.2f}", value) : fmt::format("{:.3g}", value);
}

std::string with_commas(std::int64_t number) {
  return number < 1000 ? std::to_string(number)
                       : fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

ProgressDisplay::ProgressDisplay(const StopSettings& stop, const Progress& start)
    : stop_(stop), first_steps_(start.steps), first_seconds_(start.seconds) {}

std::string ProgressDisplay::describe(const Progress& progress, bool ongoing) const {
  const double speed = static_cast<double>(progress.steps - first_steps_) /
                       std::max(progress.seconds - first_seconds_, 1e-9);
  const std::string mean_return =
      progress.recent.episodes > 0 ? format_return(progress.recent.mean_return) : "-";
  std::string line =
      fmt::format("steps {} | return {} | {} steps/s | lag {:.1f}", with_commas(progress.steps),
                  mean_return, with_commas(std::llround(speed)), progress.mean_lag);
  if (progress.task) line += fmt::format(" | task {}", *progress.task);
  // As when nobody plays: the loss is all there is to see.
  for (const auto& [name, value] : progress.learning) {
    if (name == "loss" && progress.episodes == 0) line += fmt::format(" | loss {:.3g}", value);
  }
  if (!ongoing)
    return fmt::format("{} | took {:.1f}s{}", line, progress.seconds, shares_of(progress));

  if (progress.only_evaluating) return line + " | waiting for the last evaluation";

  double left = stop_.seconds.value_or(INFINITY) - progress.seconds;
  for (const auto& end : {stop_.steps, stop_.rate_is_zero}) {
    if (end && speed > 0) left = std::min(left, static_cast<double>(*end - progress.steps) / speed);
  }
  if (!std::isinf(left)) line += fmt::format(" | {} left", as_duration(left));
  return line + shares_of(progress);
}

void ProgressDisplay::update(const Progress& progress) {
  if (line_.is_due(progress.seconds - first_seconds_)) line_.show(describe(progress, true));
}

void ProgressDisplay::notice(const std::string& text) {
  line_.clear();
  print_notice(text);
}

void ProgressDisplay::finish(const Progress& progress) { line_.finish(describe(progress, false)); }

}  // namespace troupe::cli

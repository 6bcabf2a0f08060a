#pragma once

#include <chrono>
#include <cmath>
#include <utility>

namespace troupe {

/// Measures the time in which this process ran, leaving out pauses such as those of Ctrl-Z, a job
/// scheduler or a laptop's lid. A gap of over a second between readings counts as a pause, so read
/// it more often than that. For one thread at a time.
class ActiveClock {
 public:
  double seconds() {
    constexpr double kPause = 1, kCountedOfAPause = 0.1;
    const auto now = std::chrono::steady_clock::now();
    const double gap = std::chrono::duration<double>(now - std::exchange(read_at_, now)).count();
    return seconds_ += gap > kPause ? kCountedOfAPause : gap;
  }

 private:
  std::chrono::steady_clock::time_point read_at_ = std::chrono::steady_clock::now();
  double seconds_ = 0;
};

/// Adds its lifetime to a count of seconds.
class Stopwatch {
 public:
  using Clock = std::chrono::steady_clock;
  static double since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  explicit Stopwatch(double& seconds) : seconds_(&seconds) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { *seconds_ += since(start_); }

 private:
  double* seconds_;
  Clock::time_point start_ = Clock::now();
};

/// A time limit that, like `ActiveClock`, does not count pauses.
class Timeout {
 public:
  /// 0 is no limit.
  explicit Timeout(double seconds) : seconds_(seconds > 0 ? seconds : INFINITY) {}
  /// Ask several times a second, as `ActiveClock` needs.
  double seconds_left() { return seconds_ - clock_.seconds(); }
  void start_again() { clock_ = {}; }

 private:
  double seconds_;
  ActiveClock clock_;
};

}  // namespace troupe

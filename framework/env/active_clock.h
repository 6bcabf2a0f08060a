#pragma once

#include <chrono>
#include <utility>

namespace troupe {

/// Measures the time in which this process ran, leaving out pauses such as those of Ctrl-Z, a job
/// scheduler or a laptop's lid. It takes over a second between two readings for a pause, so read it
/// more often than that. For one thread at a time.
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

}  // namespace troupe

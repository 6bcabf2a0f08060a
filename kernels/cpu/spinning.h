#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace troupe {

/// One turn of a busy wait, which ends early once `ready()`. Yielding lets a thread with work have
/// the core if the machine is oversubscribed, but takes longer than many a wait, so it comes last.
template <class Ready>
void spin_once(Ready ready) {
  constexpr int kPolls = 128;  // a few microseconds
  for (int poll = 0; poll < kPolls; ++poll) {
    if (ready()) return;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  std::this_thread::yield();
}

/// Notices when other programs want the core. A thread that yields to them waits out a whole time
/// slice, whereas one that sleeps is woken at once, so for a while it should not spin.
class Crowding {
 public:
  using Clock = std::chrono::steady_clock;

  bool allows_spinning(Clock::time_point now) const { return now >= crowded_until_; }

  /// One long wait now and then is no sign, for the run's own learner causes those.
  void note_spin(Clock::time_point begin, Clock::time_point end) {
    constexpr std::chrono::milliseconds kTimeSlice{1}, kPause{100};
    constexpr int kLongWait = 8, kEnough = 2 * kLongWait;
    signs_ = std::clamp(signs_ + (end - begin > kTimeSlice ? kLongWait : -1), 0, kEnough);
    if (signs_ == kEnough) crowded_until_ = end + kPause;
  }

 private:
  int signs_ = 0;
  Clock::time_point crowded_until_;
};

}  // namespace troupe

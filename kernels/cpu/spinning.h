#pragma once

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

}  // namespace troupe

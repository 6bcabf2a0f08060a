#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "cpu/sharing.h"

namespace troupe {

/// Threads that lend each other their idle time. It starts none of its own, so the thread budget
/// holds. One member's work is on offer at a time, and that member does whatever nobody takes.
class ThreadTeam {
 public:
  /// `wake(count)` should wake up to so many sleeping members, who then call `help`.
  explicit ThreadTeam(std::function<void(int)> wake) : wake_(std::move(wake)) {}

  /// From now on, the calling thread offers its work to this team, or to none.
  static void add_this_thread(ThreadTeam* team);
  /// On a thread of no team, it simply does the parts in turn.
  static void share(const SharedWork& work);

  bool has_work() const { return offer_.load(std::memory_order_relaxed).is_open(); }
  /// Does parts until none is left on offer.
  void help();

 private:
  /// The owner takes parts from the front and helpers from the back, so that each tends to get
  /// the same ones every time, and finds their data in its cache.
  struct alignas(8) Offer {
    bool is_open() const { return front < back; }

    std::uint32_t number;
    std::uint16_t front, back;
  };

  void lead(const SharedWork& work);

  std::function<void(int)> wake_;
  alignas(64) std::atomic<Offer> offer_{};
  // These two are valid only while the reading thread holds a part.
  const SharedWork* work_ = nullptr;
  unsigned float_mode_ = 0;
  std::atomic<int> threads_joined_{0};
  alignas(64) std::atomic<int> parts_helped_{0};
  alignas(64) std::atomic<bool> led_{false};
  int offers_to_skip_ = 0;
};

}  // namespace troupe

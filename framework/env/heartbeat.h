#pragma once

#include <atomic>
#include <cstdint>

namespace troupe {

/// Lets another thread see that a call into an environment has not returned. One thread writes.
class alignas(64) Heartbeat {
 public:
  struct alignas(8) Pulse {
    std::uint32_t calls;
    std::int32_t env;  ///< Negative outside environments.
    bool operator==(const Pulse&) const = default;
  };

  void enter(int env) { pulse_.store({read().calls + 1, env}, std::memory_order_relaxed); }
  void leave() { enter(-1); }
  Pulse read() const { return pulse_.load(std::memory_order_relaxed); }

 private:
  std::atomic<Pulse> pulse_{Pulse{0, -1}};
};

}  // namespace troupe

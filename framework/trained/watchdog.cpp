#include "watchdog.h"

#include <fmt/core.h>

#include <future>
#include <thread>

#include "clocks.h"

namespace troupe {

void play_with_watchdog(const EnvSetup& env, std::function<void(const EnvHooks&)> play) {
  if (!env.in_process) return play({});  // its connection has the limit
  const auto heartbeat = std::make_shared<Heartbeat>();
  std::packaged_task<void()> task([heartbeat, play = std::move(play)] { play({heartbeat.get()}); });
  std::future<void> done = task.get_future();
  std::thread thread(std::move(task));
  Timeout timeout(env.step_timeout_seconds);
  for (Heartbeat::Pulse pulse{};
       done.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready;) {
    const Heartbeat::Pulse before = std::exchange(pulse, heartbeat->read());
    if (pulse.env < 0 || pulse != before) timeout.start_again();
    if (timeout.seconds_left() > 0) continue;
    thread.detach();
    throw Error(fmt::format(
        "environment {} ({}) has not returned for {} s; env.step_timeout_seconds sets that limit",
        pulse.env, env.id, env.step_timeout_seconds));
  }
  thread.join();
  done.get();
}

}  // namespace troupe

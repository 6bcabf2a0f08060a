// The agent actors of one process, be it the learner's or a worker.
#pragma once

#include <caf/system_messages.hpp>

#include "protocol.h"

namespace troupe::actors {

/// How long an ending waits for environments to close after a signal or a hang. Otherwise they have
/// as long as a step may take.
constexpr double kHurriedSeconds = 1.2;
constexpr std::chrono::milliseconds kTick{50};

struct Cast {
  /// Starts the players and, if the agent has actors of its own, one of those before each.
  Cast(const RunContextPtr& context, const caf::actor& supervisor, std::vector<AgentStart> starts);

  std::vector<caf::actor> agents;  ///< Those that take the credits, in the order of `starts`.
  std::vector<caf::actor> all;
};

bool is_worth_waiting(const EnvSetup& env, double waited_seconds, bool hurried);

std::string unexpected_end(caf::actor_system& system, const caf::down_msg& down);

/// Holds the reports of crashes back for a moment. A signal that is sent to every process of a job
/// may end an environment's process before it reaches this one, and is no crash.
class CrashDelay {
 public:
  struct Report {
    std::string message;
    caf::actor sender;
  };

  void add(Report report) { held_.emplace_back(ticks_ + kTicks, std::move(report)); }
  /// Once each `kTick`. Gives those that have waited long enough, or with `all`, every one.
  std::vector<Report> tick(bool all = false);

 private:
  static constexpr std::int64_t kTicks = 6;

  std::int64_t ticks_ = 0;
  std::deque<std::pair<std::int64_t, Report>> held_;
};

/// Finds an environment that does not return. It counts ticks rather than read the clock, so that a
/// suspended process does not look stuck.
class StuckWatch {
 public:
  /// Once each `kTick`. Gives what to say, if one is stuck.
  std::optional<std::string> tick(const RunContext& context);

 private:
  struct Watch {
    Heartbeat::Pulse pulse{};
    double seconds = 0;  ///< For which the pulse has stayed the same.
  };

  std::vector<Watch> watches_;
};

}  // namespace troupe::actors

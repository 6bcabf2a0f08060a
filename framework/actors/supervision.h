#pragma once

#include <caf/system_messages.hpp>

#include <set>
#include "protocol.h"

namespace troupe::actors {

/// How long a run waits for environments to close after a signal or a hang. At any other ending it
/// waits for as long as a step may take.
constexpr double kHurriedSeconds = 1.2;
constexpr std::chrono::milliseconds kTick{50};
constexpr const char* kNotClosed = "some environments did not return in time, and were not closed";

/// What the supervisors of the learner's process and of a worker have in common: they start agent
/// actors, restart environments that crash, find those that hang, and wait for their actors to end.
class Supervision {
 public:
  struct Events {
    /// Reports an environment's restart, with the notice for the user and the crash's message.
    std::function<void(const std::string& notice, const std::string& crash)> restarted;
    /// Reports that the actors cannot go on.
    std::function<void(const std::string& message)> failed;
  };

  /// `self` is the supervising actor. It and the observer must outlive this.
  Supervision(caf::local_actor& self, RunContextPtr context, const TrainingObserver& observer,
              Events events);

  /// Monitors an actor, which `stop` will tell to exit unless it `ends_itself`.
  caf::actor watch(const caf::actor& actor, bool ends_itself = false);
  /// Starts the agent actors, and returns the actors to send credits to: the agent actors
  /// themselves, or the custom actor in front of each if the agent has those.
  std::vector<caf::actor> start_agents(std::vector<AgentStart> starts);

  /// Call these from the message's handler, since `on_crash` answers the current sender.
  void on_crash(const Crash& crash);
  void on_down(const caf::down_msg& down);
  /// Call it once each `kTick`, until `stop`.
  void tick();
  /// Restarts environments after the crashes that were held back: all, or only those that are due.
  void settle_crashes(bool all = true);
  /// Halts all work.
  void stop();

  bool is_alive(const caf::actor& actor) const { return alive_.contains(actor.address()); }
  bool has_actors() const { return !alive_.empty(); }
  /// Whether the remaining actors may still end, `seconds` after `stop`.
  bool is_worth_waiting(double seconds) const;
  bool found_stuck() const { return found_stuck_; }
  std::int64_t restarts() const { return restarts_; }

 private:
  struct HeldCrash {
    std::int64_t due_tick;
    std::string message;
    caf::actor sender;
  };
  struct Pulse {
    Heartbeat::Pulse last{};
    double seconds = 0;  ///< How long the pulse has stayed the same.
  };

  const EnvSetup& env() const { return context_->experiment->model.env; }
  void restart(const HeldCrash& crash);
  void look_for_stuck();

  caf::local_actor* self_;
  RunContextPtr context_;
  const TrainingObserver* observer_;
  Events events_;
  std::set<caf::actor_addr> alive_;
  std::vector<caf::actor> to_stop_;
  std::deque<HeldCrash> held_;
  std::vector<Pulse> pulses_;
  std::int64_t ticks_ = 0, restarts_ = 0;
  bool stopped_ = false, found_stuck_ = false;
};

}  // namespace troupe::actors

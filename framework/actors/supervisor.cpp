#include <fmt/core.h>

#include <algorithm>
#include <caf/system_messages.hpp>
#include <set>

#include "protocol.h"
#include "scheduler.h"

namespace troupe::actors {
namespace {

constexpr std::chrono::milliseconds kTick{50};
constexpr int kTicksForStatus = 20;
/// How long an ending waits before it assumes that the threads are stuck in environments and adds
/// one for the learner.
constexpr double kRescueSeconds = 0.3;
/// How long it waits for environments to close after a signal or a hang. Otherwise they have as
/// long as a step may take.
constexpr double kHurriedSeconds = 1.2;

/// Has a thread of its own, so that it can act while every computing thread is stuck.
///
/// A run ends in this order: all work halts; the learner sends its last checkpoint and quits; the
/// writer finishes what it has, then writes the summary and quits; the environments are closed.
class Supervisor final : public caf::event_based_actor {
 public:
  Supervisor(caf::actor_config& config, std::shared_ptr<Session> session, TrainingObserver observer,
             std::shared_ptr<std::promise<Ending>> ending)
      : caf::event_based_actor(config),
        session_(std::move(session)),
        observer_(std::move(observer)),
        ending_(std::move(ending)),
        context_(std::make_shared<RunContext>(session_->experiment, session_->seconds_before)),
        experiment_(*context_->experiment),
        watches_(context_->heartbeats.size()) {}

  caf::behavior make_behavior() override {
    set_down_handler([this](const caf::down_msg& down) { on_down(down); });
    set_exception_handler([this](std::exception_ptr& exception) {
      context_->halt = true;
      ending_->set_exception(exception);
      return caf::make_error(caf::exit_reason::unhandled_exception);
    });
    start();
    return {[this](Tick) { on_tick(); },
            [this](const Progress& progress) { summary_.progress = progress; },
            [this](const Note& note) {
              if (noted_.insert(note.text).second) observer_.notice(note.text);
            },
            [this](const Failure& failure) { fail(failure.message); },
            [this](const Crash& crash) { on_crash(crash.message); },
            [this](const Done& met) { stop(met.stop_reason); },
            [this](const Finished& finished) { summary_.progress = finished.progress; },
            [this](Flushed) {
              send_status();
              send(writer_, summary_);
            }};
  }

 private:
  struct Watch {
    Heartbeat::Pulse pulse{};
    double seconds = 0;  ///< For which the pulse has stayed the same.
  };

  caf::actor watched(caf::actor actor) {
    monitor(actor);
    alive_.insert(actor.address());
    return actor;
  }

  /// Starts the players and, if the agent has actors of its own, one of those before each.
  void start_agents(const Learner& learner) {
    const auto* own = dynamic_cast<const AgentWithActor*>(experiment_.model.agent.get());
    const std::uint64_t generation = Random(learner.steps()).fork(0).bits();
    std::vector<caf::actor> players;
    for (int index = 0; index < experiment_.actors.count; ++index) {
      const caf::actor receiver = own != nullptr ? watched(own->spawn(system())) : learner_;
      players.push_back(watched(spawn_player(system(), context_, this, receiver,
                                             {index, generation, learner.actor_state(index)})));
      cast_.agents.push_back(own != nullptr ? receiver : players.back());
    }
    dismissed_ = players;
    for (int index = 0; own != nullptr && index < experiment_.actors.count; ++index) {
      send(cast_.agents[index], Introduction{index, learner_, players[index], cast_.agents});
      dismissed_.push_back(cast_.agents[index]);
    }
  }

  void start() {
    const std::shared_ptr<Learner> learner = std::move(session_->learner);

    summary_ = {learner->progress(), experiment_.model.layout.parameters(), session_->device};
    summary_.progress.seconds = session_->seconds_before;
    writer_ = watched(spawn_writer(system(), context_, this, std::move(session_->folder)));
    learner_ = watched(spawn_learner(system(), context_, this, writer_, learner));
    start_agents(*learner);
    cast_.evaluator = watched(spawn_evaluator(system(), context_, this, learner_, writer_));
    dismissed_.push_back(cast_.evaluator);
    cast_.evaluated_steps = session_->evaluated_steps;
    context_->halt = is_out_of_time();  // so that such a run takes no step
    send(learner_, cast_);
    delayed_send(this, kTick, Tick{});
  }

  bool is_out_of_time() const {
    return experiment_.stop.seconds && context_->clock.seconds() >= *experiment_.stop.seconds;
  }

  void on_tick() {
    delayed_send(this, kTick, Tick{});
    if (stopped_at_) return hurry_ending(context_->clock.seconds() - *stopped_at_);
    if (observer_.interrupted()) return stop("signal");
    if (is_out_of_time() && !std::exchange(time_up_, true)) {
      context_->halt = true;
      send(learner_, TimeUp{});
    }
    summary_.progress.seconds = context_->clock.seconds();
    observer_.progress(summary_.progress);
    if (ticks_++ % kTicksForStatus == 0) send_status();
    find_stuck_environment();
  }

  void send_status() {
    Status status{summary_.progress, summary_.progress.seconds - session_->seconds_before};
    for (const PlayerLamp& lamp : context_->lamps) {
      status.actors.push_back({stopped_at_ ? "ended" : lamp.state.load(), lamp.restarts});
    }
    send(writer_, std::move(status));
  }

  void hurry_ending(double waited) {
    if (waited >= kRescueSeconds && !std::exchange(rescued_, true)) add_scheduler_thread(system());
    const double timeout = experiment_.model.env.step_timeout_seconds;
    const bool hurried = stuck_ || observer_.interrupted();
    const bool patient =
        waited < kHurriedSeconds || (!hurried && (timeout == 0 || waited < timeout));
    if (patient || is_alive(writer_)) return;
    observer_.notice("some environments did not return in time, and were not closed");
    end();
  }

  /// It counts ticks rather than read the clock, so that a suspended process does not look stuck.
  void find_stuck_environment() {
    const EnvSetup& env = experiment_.model.env;
    for (std::size_t i = 0; i < watches_.size() && env.step_timeout_seconds > 0; ++i) {
      const Heartbeat::Pulse pulse = context_->heartbeats[i].read();
      if (pulse.env < 0 || pulse != watches_[i].pulse) {
        watches_[i] = {pulse};
        continue;
      }
      watches_[i].seconds += std::chrono::duration<double>(kTick).count();
      if (watches_[i].seconds < env.step_timeout_seconds) continue;
      stuck_ = true;
      return fail(
          fmt::format("{}environment {} ({}) has not returned for {} s; "
                      "env.step_timeout_seconds sets that limit",
                      i + 1 == watches_.size() ? "evaluation " : "", pulse.env, env.id,
                      env.step_timeout_seconds));
    }
  }

  void on_crash(const std::string& message) {
    if (stopped_at_ && summary_.restarts < experiment_.model.env.max_restarts) return;
    try {
      observer_.notice(experiment_.model.env.spend_restart(message, summary_.restarts));
    } catch (const Error& error) {
      return fail(error.what());
    }
    send(caf::actor_cast<caf::actor>(current_sender()), Retry{});
  }

  void on_down(const caf::down_msg& down) {
    const caf::actor_addr& actor = down.source;
    alive_.erase(actor);
    if (!stopped_at_) {
      const caf::message& cause = down.reason.context();
      fail("an actor ended unexpectedly: " + (cause.match_elements<std::string>()
                                                  ? cause.get_as<std::string>(0)
                                                  : system().render(down.reason)));
    }
    if (actor == learner_.address()) send(writer_, Flush{});
    if (alive_.empty()) end();
  }

  void fail(const std::string& message) {
    stop("error");
    summary_.stop_reason = "error";
    if (summary_.error.empty()) summary_.error = message;
  }

  void stop(const std::string& reason) {
    if (stopped_at_) return;
    stopped_at_ = context_->clock.seconds();
    summary_.stop_reason = reason;
    context_->halt = true;
    send(learner_, Finish{});
    for (const caf::actor& actor : dismissed_) send_exit(actor, caf::exit_reason::user_shutdown);
  }

  bool is_alive(const caf::actor& actor) const { return alive_.contains(actor.address()); }

  void end() {
    cast_ = {};
    dismissed_.clear();
    learner_ = writer_ = nullptr;
    ending_->set_value({summary_, !alive_.empty()});
    quit();
  }

  std::shared_ptr<Session> session_;
  TrainingObserver observer_;
  std::shared_ptr<std::promise<Ending>> ending_;
  RunContextPtr context_;
  const Experiment& experiment_;

  caf::actor writer_, learner_;
  Begin cast_;
  std::vector<caf::actor> dismissed_;  ///< Those that are told to exit as soon as the run stops.
  std::set<caf::actor_addr> alive_;
  std::vector<Watch> watches_;
  std::set<std::string> noted_;
  RunSummary summary_;

  std::optional<double> stopped_at_;
  std::int64_t ticks_ = 0;
  bool time_up_ = false;
  bool stuck_ = false;
  bool rescued_ = false;
};

}  // namespace

caf::actor spawn_supervisor(caf::actor_system& system, std::shared_ptr<Session> session,
                            const TrainingObserver& observer,
                            std::shared_ptr<std::promise<Ending>> ending) {
  return system.spawn<Supervisor, caf::detached>(std::move(session), observer, std::move(ending));
}

}  // namespace troupe::actors

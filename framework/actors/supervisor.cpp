#include <fmt/core.h>

#include <algorithm>
#include <caf/system_messages.hpp>
#include <set>

#include "protocol.h"
#include "scheduler.h"

namespace troupe::actors {
namespace {

constexpr std::chrono::milliseconds kTick{50};
/// How long an ending waits before it assumes that the threads are stuck in environments and adds
/// one for the learner, and before it gives those environments up.
constexpr double kRescueSeconds = 0.3;
constexpr double kGiveUpSeconds = 1.2;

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
    set_down_handler([this](const caf::down_msg& down) { on_down(down.source); });
    set_exception_handler([this](std::exception_ptr& exception) {
      context_->halt = true;
      ending_->set_exception(exception);
      return caf::make_error(caf::exit_reason::unhandled_exception);
    });
    start();
    return {[this](Tick) { on_tick(); },
            [this](const Progress& progress) { observer_.progress(summary_.progress = progress); },
            [this](const Note& note) {
              if (noted_.insert(note.text).second) observer_.notice(note.text);
            },
            [this](const Failure& failure) { on_failure(failure); },
            [this](const Done& met) { stop(met.stop_reason); },
            [this](const Finished& finished) { summary_.progress = finished.progress; },
            [this](Flushed) { send(writer_, summary_); }};
  }

 private:
  struct Watch {
    Heartbeat::Pulse pulse{};
    double since = 0;
  };

  caf::actor watched(caf::actor actor) {
    monitor(actor);
    alive_.insert(actor.address());
    return actor;
  }

  caf::actor start_agent(int index, std::vector<std::byte> state) {
    // An actor that starts afresh in mid-run must not replay the episodes of the first.
    const std::uint64_t generation = Random(first_steps_).fork(summary_.restarts).bits();
    return watched(
        spawn_agent(system(), context_, this, learner_, {index, generation, std::move(state)}));
  }

  void start() {
    const std::shared_ptr<Learner> learner = std::move(session_->learner);
    first_steps_ = learner->steps();
    summary_ = {learner->progress(), experiment_.model.layout.parameters(), session_->device};
    summary_.progress.seconds = session_->seconds_before;
    writer_ = watched(spawn_writer(system(), context_, this, std::move(session_->folder)));
    learner_ = watched(spawn_learner(system(), context_, this, writer_, learner));
    for (int index = 0; index < experiment_.actors.count; ++index) {
      cast_.agents.push_back(start_agent(index, learner->actor_state(index)));
    }
    cast_.evaluator = watched(spawn_evaluator(system(), context_, this, learner_, writer_));
    on_tick();  // a run that is out of time takes no step
    send(learner_, cast_);
  }

  void on_tick() {
    delayed_send(this, kTick, Tick{});
    const double now = context_->clock.seconds();
    if (!stopped_at_) {
      if (observer_.interrupted()) return stop("signal");
      if (experiment_.stop.seconds && now >= *experiment_.stop.seconds) return stop("seconds");
      return find_stuck_environment(now);
    }
    if (now - *stopped_at_ >= kRescueSeconds && !std::exchange(rescued_, true)) {
      add_scheduler_thread(system());
    }
    if (now - *stopped_at_ >= kGiveUpSeconds && !is_alive(writer_)) end();
  }

  void find_stuck_environment(double now) {
    const EnvSetup& env = experiment_.model.env;
    for (std::size_t i = 0; i < watches_.size() && env.step_timeout_seconds > 0; ++i) {
      const Heartbeat::Pulse pulse = context_->heartbeats[i].read();
      if (pulse.env < 0 || pulse != watches_[i].pulse) watches_[i] = {pulse, now};
      if (now - watches_[i].since < env.step_timeout_seconds) continue;
      return fail(
          fmt::format("{}environment {} ({}) has not returned for {} s; "
                      "env.step_timeout_seconds sets that limit",
                      i + 1 == watches_.size() ? "evaluation " : "", pulse.env, env.id,
                      env.step_timeout_seconds));
    }
  }

  void on_failure(const Failure& failure) {
    const auto agent =
        std::ranges::find(cast_.agents, caf::actor_cast<caf::actor>(current_sender()));
    const std::int64_t budget = experiment_.model.env.max_restarts;
    if (!failure.restartable || agent == cast_.agents.end()) return fail(failure.message);
    if (summary_.restarts >= budget) {
      return fail(budget == 0 ? failure.message
                              : fmt::format("{} (after {} restarts)", failure.message, budget));
    }
    if (stopped_at_) return;
    const auto index = static_cast<int>(agent - cast_.agents.begin());
    ++summary_.restarts;
    observer_.notice(fmt::format("{}; restarting actor {} ({} of {} restarts)", failure.message,
                                 index, summary_.restarts, budget));
    replaced_.insert(agent->address());
    *agent = start_agent(index, {});
    send(learner_, Replaced{index, *agent});
  }

  void on_down(const caf::actor_addr& actor) {
    alive_.erase(actor);
    if (replaced_.erase(actor) == 0 && !stopped_at_) fail("an actor ended unexpectedly");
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
    for (const caf::actor& agent : cast_.agents) send_exit(agent, caf::exit_reason::user_shutdown);
    send_exit(cast_.evaluator, caf::exit_reason::user_shutdown);
  }

  bool is_alive(const caf::actor& actor) const { return alive_.contains(actor.address()); }

  void end() {
    cast_ = {};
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
  std::set<caf::actor_addr> alive_, replaced_;
  std::vector<Watch> watches_;
  std::set<std::string> noted_;
  RunSummary summary_;
  std::int64_t first_steps_ = 0;
  std::optional<double> stopped_at_;
  bool rescued_ = false;
};

}  // namespace

caf::actor spawn_supervisor(caf::actor_system& system, std::shared_ptr<Session> session,
                            const TrainingObserver& observer,
                            std::shared_ptr<std::promise<Ending>> ending) {
  return system.spawn<Supervisor, caf::detached>(std::move(session), observer, std::move(ending));
}

}  // namespace troupe::actors

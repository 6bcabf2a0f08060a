#include <fmt/core.h>

#include <caf/send.hpp>
#include <set>

#include "scheduler.h"
#include "supervision.h"

namespace troupe::actors {
namespace {

constexpr int kTicksForStatus = 20;
/// How long an ending waits before it assumes that the threads are stuck in environments and adds
/// one for the learner.
constexpr double kRescueSeconds = 0.3;
/// How long a run that is over waits for the workers that a launcher started, to tell them so.
constexpr double kLateWorkerSeconds = 20;

/// Has a thread of its own, so that it can act while every computing thread is stuck.
///
/// A run ends in this order: all work halts; the learner sends its last checkpoint and quits; the
/// writer finishes what it has, then writes the summary and quits; the workers are told; the
/// environments are closed.
class Supervisor final : public caf::event_based_actor {
 public:
  Supervisor(caf::actor_config& config, std::shared_ptr<Session> session,
             const WorkerListener* listener, TrainingObserver observer,
             std::shared_ptr<std::promise<Ending>> ending)
      : caf::event_based_actor(config),
        session_(std::move(session)),
        listener_(listener),
        observer_(std::move(observer)),
        ending_(std::move(ending)),
        context_(std::make_shared<RunContext>(session_->experiment, session_->seconds_before,
                                              session_->learner->steps(),
                                              listener != nullptr ? listener->worker_config : "")),
        experiment_(*context_->experiment),
        supervision_(*this, context_, observer_,
                     {[this](const std::string& notice, const std::string&) {
                        summary_.restarts = supervision_.restarts();
                        observer_.notice(notice);
                      },
                      [this](const std::string& message) { fail(message); }}) {}

  caf::behavior make_behavior() override {
    set_down_handler([this](const caf::down_msg& down) { on_down(down); });
    set_exception_handler([this](std::exception_ptr& exception) {
      context_->halt = true;
      ending_->set_exception(exception);
      return caf::make_error(caf::exit_reason::unhandled_exception);
    });
    start();
    return {[this](Tick) { on_tick(); },
            [this](const Progress& progress) {
              summary_.progress = progress;
              warn_of_drops();
            },
            [this](const ShowNotice& show) {
              show.once ? say_once(show.text) : observer_.notice(show.text);
            },
            [this](const Arrival& arrival) { on_arrival(arrival.tunnel); },
            [this](const Failure& failure) { fail(failure.message); },
            [this](const Crash& crash) { supervision_.on_crash(crash); },
            [this](const Done& met) {
              supervision_.settle_crashes();
              stop(met.stop_reason);
            },
            [this](const Finished& finished) { summary_.progress = finished.progress; },
            [this](Flushed) {
              send_status();
              send(writer_, summary_);
            }};
  }

 private:
  std::vector<caf::actor> start_agents(const Learner& learner) {
    std::vector<AgentStart> starts;
    starts.reserve(experiment_.actors.count);
    const Learners& learners = experiment_.actors.learners;
    for (int place = 0; place < experiment_.actors.count; ++place) {
      const int actor = learners.number_of(place);
      starts.push_back(
          {place, actor, learner_, context_->generation(0), learner.state().actors.at(actor)});
    }
    std::vector<caf::actor> by_number(experiment_.actors.of_all_learners());
    int place = 0;
    for (caf::actor& agent : supervision_.start_agents(std::move(starts)))
      by_number[learners.number_of(place++)] = std::move(agent);
    return by_number;
  }

  void say_once(const std::string& text) {
    if (noted_.insert(text).second) observer_.notice(text);
  }

  void warn_of_drops() {
    for (const WorkerTally& worker : summary_.progress.workers) {
      if (worker.rollouts < 50 || 4 * worker.dropped_rollouts < worker.rollouts) continue;
      say_once(
          "warning: over a quarter of a worker's rollouts come too late to be learned from; raise "
          "actors.max_lag or agent.rollout_steps, or lower actors.count");
    }
  }

  /// Fails the run if it has long had no workers. A launcher starts no new ones, and would keep its
  /// machines for a learner that waits.
  void look_for_workers() {
    if (listener_ == nullptr || listener_->expected_workers == 0 || experiment_.actors.count > 0)
      return;
    seconds_without_workers_ =
        links_.empty() ? seconds_without_workers_ + std::chrono::duration<double>(kTick).count()
                       : 0;
    if (listener_->wait_seconds == 0 || seconds_without_workers_ < listener_->wait_seconds) return;
    fail(fmt::format("no worker has been here for {} s", listener_->wait_seconds));
  }

  void start_listening() {
    const auto post = [self = address()](auto message) {
      caf::anon_send(caf::actor_cast<caf::actor>(self), std::move(message));
    };
    listener_->transport->accept([post](TunnelPtr tunnel) { post(Arrival{std::move(tunnel)}); },
                                 [post](const std::string& text) { post(ShowNotice{text}); });
  }

  void on_arrival(const TunnelPtr& tunnel) {
    const caf::actor link = spawn_link(system(), context_, this, learner_, tunnel);
    monitor(link);
    links_[link.address()] = link;
    if (!supervision_.is_alive(writer_)) dismiss_worker(link);
  }

  /// Call it only once all is saved, since a launcher may end the whole job when a worker exits.
  void dismiss_worker(const caf::actor& link) {
    const bool failed = summary_.stop_reason == "error";
    send(link, Dismiss{failed ? Packet::Kind::aborted : Packet::Kind::over,
                       failed ? summary_.error : summary_.stop_reason});
    ++dismissed_workers_;
  }

  bool awaits_workers(double waited) const {
    const bool expects = listener_ != nullptr && dismissed_workers_ < listener_->expected_workers &&
                         !observer_.interrupted();
    return !links_.empty() || (expects && waited < kLateWorkerSeconds);
  }

  void start() {
    const std::shared_ptr<Learner> learner = std::move(session_->learner);

    summary_ = {learner->progress(), experiment_.model.layout.parameters(), session_->device};
    summary_.learners = experiment_.actors.learners.count;
    summary_.progress.seconds = session_->seconds_before;
    writer_ = supervision_.watch(
        spawn_writer(system(), context_, this, std::move(session_->folder)), true);
    learner_ = supervision_.watch(spawn_learner(system(), context_, this, writer_, learner), true);
    const Begin begin{start_agents(*learner),
                      supervision_.watch(spawn_evaluator(system(), context_, this, learner_,
                                                         session_->cut_length)),
                      session_->evaluated_steps, session_->best, session_->most_unwritten_lines};
    context_->halt = is_out_of_time();  // a run with no time left must take no step
    send(learner_, begin);
    if (listener_ != nullptr) start_listening();
    delayed_send(this, kTick, Tick{});
  }

  bool is_out_of_time() const {
    return experiment_.stop.seconds && context_->clock.seconds() >= *experiment_.stop.seconds;
  }

  /// The last evaluation may pass stop.seconds by a tenth, or by two seconds if that is more.
  bool is_evaluation_overdue() const {
    const double limit = experiment_.stop.seconds.value_or(INFINITY);
    return summary_.progress.only_evaluating &&
           context_->clock.seconds() >= limit + std::max(limit / 10, 2.0);
  }

  void on_tick() {
    delayed_send(this, kTick, Tick{});
    if (stopped_at_) return hurry_ending(context_->clock.seconds() - *stopped_at_);
    if (observer_.interrupted()) return stop("signal");
    if (is_out_of_time() && !std::exchange(time_up_, true)) {
      context_->halt = true;
      send(learner_, TimeUp{});
    }
    supervision_.tick();
    if (!stopped_at_ && is_evaluation_overdue()) {
      observer_.notice(
          "the last evaluation was cut short by stop.seconds, and has no score; troupe eval gives "
          "one");
      return stop("seconds");
    }
    summary_.progress.seconds = context_->clock.seconds();
    observer_.progress(summary_.progress);
    if (ticks_++ % kTicksForStatus == 0) send_status();
    look_for_workers();
  }

  void send_status() {
    Status status{summary_.progress, summary_.progress.seconds - session_->seconds_before};
    for (const LiveStatus& live : context_->statuses) {
      status.actors.push_back({stopped_at_ ? "ended" : live.state.load(), live.restarts});
    }
    send(writer_, std::move(status));
  }

  void hurry_ending(double waited) {
    if (waited >= kRescueSeconds && !std::exchange(rescued_, true)) add_scheduler_thread(system());
    if (supervision_.is_alive(writer_) || awaits_workers(waited)) return;
    if (supervision_.is_worth_waiting(waited)) return;
    if (supervision_.has_actors()) observer_.notice(kNotClosed);
    end();
  }

  void on_down(const caf::down_msg& down) {
    const caf::actor_addr& actor = down.source;
    links_.erase(actor);
    supervision_.on_down(down);
    if (actor == learner_.address()) send(writer_, Flush{});
    if (actor == writer_.address()) {
      for (const auto& [address, link] : links_) dismiss_worker(link);
    }
    if (!supervision_.has_actors() && !awaits_workers(0)) end();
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
    supervision_.stop();
    send(learner_, Finish{});
  }

  void end() {
    learner_ = writer_ = nullptr;
    ending_->set_value({summary_, supervision_.has_actors()});
    quit();
  }

  std::shared_ptr<Session> session_;
  const WorkerListener* listener_;  ///< Null without workers.
  TrainingObserver observer_;
  std::shared_ptr<std::promise<Ending>> ending_;
  RunContextPtr context_;
  const Experiment& experiment_;
  Supervision supervision_;

  caf::actor writer_, learner_;

  std::map<caf::actor_addr, caf::actor> links_;
  int dismissed_workers_ = 0;
  double seconds_without_workers_ = 0;

  std::set<std::string> noted_;
  RunSummary summary_;

  std::optional<double> stopped_at_;
  std::int64_t ticks_ = 0;
  bool time_up_ = false;

  bool rescued_ = false;
};

}  // namespace

caf::actor spawn_supervisor(caf::actor_system& system, std::shared_ptr<Session> session,
                            const WorkerListener* listener, const TrainingObserver& observer,
                            std::shared_ptr<std::promise<Ending>> ending) {
  return system.spawn<Supervisor, caf::detached>(std::move(session), listener, observer,
                                                 std::move(ending));
}

}  // namespace troupe::actors

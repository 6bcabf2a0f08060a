// The actors of a run and their messages.
//
//   supervisor   starts and watches the others, and ends the run
//   learner      Credit -> agents, CheckpointPtr -> evaluator, Write -> writer
//   agents       Experience -> learner; an agent's own actor may stand between the two
//   evaluator    Scored -> learner
//   writer       the only one that touches the disk
//   links        one for each worker, standing in for its agents; packet.h has what the two say
//
// Messages hold shared pointers, so nothing large is copied.
#pragma once

#include <deque>
#include <future>

#include "learner_loop.h"
#include "packet.h"
#include "training.h"
#include "troupe/actor_protocol.h"

namespace troupe::actors {

/// An agent actor's state, for the status file. It has a cache line of its own.
struct alignas(64) LiveStatus {
  void show(const char* now) { state.store(now, std::memory_order_relaxed); }

  std::atomic<const char*> state{"starting"};
  std::atomic<std::int64_t> restarts{0};
};

/// What all the actors of a run share. Only the atomics change.
struct RunContext {
  explicit RunContext(ExperimentPtr run, double seconds_before = 0, std::int64_t steps_before = 0,
                      std::string offered = "")
      : experiment(std::move(run)),
        first_steps(steps_before),
        worker_config(std::move(offered)),
        clock(seconds_before),
        heartbeats(experiment->actors.count + 1),
        statuses(experiment->actors.count) {}

  /// The `CollectorSetup::generation` of a worker's actors. Local actors share that of worker 0,
  /// which is safe because their actor numbers differ.
  std::uint64_t generation(std::int64_t worker) const {
    return Random(first_steps).fork(worker).bits();
  }

  ExperimentPtr experiment;
  std::int64_t first_steps;
  std::string worker_config;  ///< The config that is sent to workers.
  RunClock clock;
  /// Tells actors to drop a rollout or a round, which a message waiting in their mailbox cannot.
  std::atomic<bool> halt{false};
  std::deque<Heartbeat> heartbeats;  ///< One for each agent actor, then the evaluator's.
  std::deque<LiveStatus> statuses;
};
using RunContextPtr = std::shared_ptr<RunContext>;

// To the learner.
struct Begin {
  std::vector<caf::actor> agents;
  caf::actor evaluator;
  std::int64_t evaluated_steps = 0;
  std::optional<BestScore> best;
  int most_unwritten_lines = 0;
};
/// A link sends this, and gets `WorkerIds` or `Dismiss` back. When the link actor ends, its
/// worker has left.
struct WorkerJoined {
  WorkerInfo info;
};
struct TimeUp {};
struct Scored {
  EpisodeSummary episodes;
};
struct Written {
  Writing kind;
};
struct Finish {};

// To an actor that has paused its work, from itself or from its environments.
struct Continue {};

// To an agent actor or the evaluator that reported a `Crash`.
struct Retry {};

// To a link, and `Disconnected` to a worker too.
struct Dismiss {
  Packet::Kind kind;
  std::string reason;
};
struct Disconnected {
  std::string reason;
};

// To the writer.
/// The writer answers with `Written`, even if the write fails.
struct Write {
  Writing kind;
  std::function<void(RunWriter&)> action;
};
struct Status {
  Progress progress;
  double own_seconds;
  std::vector<ActorStatus> actors;
};
struct Flush {};

// To the supervisor.
struct Tick {};
/// A notice for the user.
struct ShowNotice {
  std::string text;
  bool once = false;  ///< If set, the same text is never shown twice.
};
struct Arrival {
  TunnelPtr tunnel;
};
struct Done {
  std::string stop_reason;
};
struct Finished {
  Progress progress;
};
struct Flushed {};
struct Failure {
  std::string message;
  bool diverged = false;
};
/// Reports that an environment has crashed. The supervisor sends `Retry` or ends the run.
struct Crash {
  std::string message;
};

std::string describe(const std::exception_ptr& exception);

/// An actor that tells its supervisor why it dies. CAF alone would lose the exception's message.
class SupervisedActor : public caf::event_based_actor {
 public:
  SupervisedActor(caf::actor_config& config, RunContextPtr context, caf::actor supervisor);
  void on_exit() override { supervisor_ = nullptr; }

 protected:
  /// Returns hooks through which environments wake this actor with `Continue`.
  EnvHooks hooks(Heartbeat& heartbeat);
  void report(const EnvironmentCrash& crash);

  RunContextPtr context_;
  caf::actor supervisor_;
  bool crashed_ = false;  ///< True from `report` until `Retry` arrives.
};

struct AgentStart {
  int place;  ///< The actor's number in this process.
  int index;  ///< The actor's number in the run.
  caf::actor receiver;
  std::uint64_t generation;
  std::vector<std::byte> state;  ///< Empty for a fresh start.
};

/// How the supervisor's run ended.
struct Ending {
  RunSummary summary;
  bool actors_left = false;  ///< If set, some actors are stuck and the system cannot be shut down.
};

caf::actor spawn_agent(caf::actor_system& system, const RunContextPtr& context,
                       const caf::actor& supervisor, AgentStart start);
caf::actor spawn_learner(caf::actor_system& system, const RunContextPtr& context,
                         const caf::actor& supervisor, const caf::actor& writer,
                         std::shared_ptr<Learner> learner);
caf::actor spawn_evaluator(caf::actor_system& system, const RunContextPtr& context,
                           const caf::actor& supervisor, const caf::actor& learner,
                           std::optional<std::int64_t> cut_length);
caf::actor spawn_writer(caf::actor_system& system, const RunContextPtr& context,
                        const caf::actor& supervisor, std::shared_ptr<RunWriter> folder);
caf::actor spawn_link(caf::actor_system& system, const RunContextPtr& context,
                      const caf::actor& supervisor, const caf::actor& learner, TunnelPtr tunnel);
caf::actor spawn_supervisor(caf::actor_system& system, std::shared_ptr<Session> session,
                            const WorkerListener* listener, const TrainingObserver& observer,
                            std::shared_ptr<std::promise<Ending>> ending);

}  // namespace troupe::actors

// These never leave the process, so CAF need not be able to serialise them.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::CheckpointPtr)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::Progress)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::RunSummary)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::WorkerIds)

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Arrival)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Begin)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Continue)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Crash)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Disconnected)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Done)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::WorkerJoined)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Failure)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Dismiss)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Finish)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Finished)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Flush)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Flushed)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::ShowNotice)

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Retry)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Scored)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Status)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Tick)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::TimeUp)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Write)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actors::Written)

#include "worker_session.h"

#include <fmt/core.h>
#include <unistd.h>

#include <caf/others.hpp>
#include <caf/scoped_actor.hpp>

#include "delivery_codec.h"
#include "require.h"
#include "runtime.h"
#include "worker_config.h"

namespace troupe::actors {
namespace {

/// Acts as the learner for one agent actor. Each has its own, so that they compress in parallel.
class UploadActor final : public SupervisedActor {
 public:
  UploadActor(caf::actor_config& config, RunContextPtr context, caf::actor supervisor,
              caf::actor link, int place)
      : SupervisedActor(config, std::move(context), std::move(supervisor)),
        link_(std::move(link)),
        place_(place) {}

  caf::behavior make_behavior() override {
    return {[this](const Experience& experience) {
      caf::anon_send(link_, pack_delivery(*context_->experiment, place_, *experience.delivery));
    }};
  }

  void on_exit() override {
    link_ = nullptr;
    SupervisedActor::on_exit();
  }

 private:
  caf::actor link_;
  int place_;
};

std::string own_name() {
  std::array<char, 65> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}/{}", host.data(), getpid());
}

class WorkerSession {
 public:
  WorkerSession(caf::actor_system& system, Tunnel& tunnel, const JoinRequest& request,
                const Catalog& catalog, const TrainingObserver& observer)
      : self_(system),
        tunnel_(&tunnel),
        request_(&request),
        catalog_(&catalog),
        observer_(&observer) {}

  WorkerEnding run() {
    link_ = connect_through(*tunnel_, caf::actor(self_));
    if (!link_) return {End::lost, "it did not answer"};
    say(pack(Kind::hello));
    while (!ending_) take_message();

    const auto ended = Stopwatch::Clock::now();
    if (supervision_) supervision_->stop();
    for (double waited = 0; awaits_anything(waited); waited = Stopwatch::since(ended))
      take_message();
    ending_.value().played = !agents_.empty();
    return ending_.value();
  }

  bool has_stuck_actors() const { return supervision_ && supervision_->has_actors(); }

 private:
  using End = WorkerEnding::Kind;
  using Kind = Packet::Kind;

  bool awaits_anything(double waited) const {
    if (!disconnected_ && waited < kHurriedSeconds) return true;
    return supervision_ && supervision_->is_worth_waiting(waited);
  }

  void take_message() {
    self_->receive([this](const std::string& bytes) { on_packet(bytes); },
                   [this](const Disconnected& lost) {
                     disconnected_ = true;
                     end(End::lost, lost.reason);
                   },
                   [this](const Crash& crash) {
                     if (supervision_) supervision_->on_crash(crash);
                   },
                   [this](const Failure& failure) {
                     if (!failure.diverged) return leave(End::failed, failure.message);
                     say(pack(Kind::diverged, failure.message));
                     leave(End::fatal, failure.message);
                   },
                   [this](const caf::down_msg& down) {
                     if (supervision_) supervision_->on_down(down);
                   },
                   caf::others >> [](caf::message_view&) -> caf::result<caf::message> {
                     return caf::sec::unexpected_message;
                   },
                   caf::after(kTick) >> [] {});
    if (Stopwatch::Clock::now() < next_tick_ || ending_) return;
    next_tick_ = Stopwatch::Clock::now() + kTick;
    if (!agents_.empty()) tunnel_->keep_alive();
    if (observer_->interrupted()) return leave(End::interrupted, "it was told to stop");
    if (supervision_) supervision_->tick();
  }

  void on_packet(const std::string& bytes) {
    if (ending_) return;
    try {
      const Packet packet = Packet::read(bytes);
      if (packet.kind == Kind::over) return end(End::over, packet.reason());
      if (packet.kind == Kind::aborted)
        return end(End::fatal, "the run failed: " + packet.reason());
      if (packet.kind == Kind::refused)
        return end(End::refused, "the learner refused this worker: " + packet.reason());
      if (packet.kind == Kind::config && !context_) return on_config(packet.text());
      if (packet.kind == Kind::start && context_ && agents_.empty())
        return start(read_start(packet, request_->actors));
      require(packet.kind == Kind::credits && !agents_.empty(), "the learner spoke out of turn");
      on_credits(read_credits(packet, *codec_));
    } catch (const ConfigError& error) {
      leave(observer_->interrupted() ? End::interrupted : End::refused, error.what());
    } catch (const std::exception&) {
      leave(End::failed, describe(std::current_exception()));
    }
  }

  void on_config(std::string_view worker_config) {
    context_ = std::make_shared<RunContext>(
        accept_worker_config(worker_config, *catalog_, request_->actors,
                             {.notice = observer_->notice,
                              .should_stop = observer_->interrupted,
                              .permits = request_->permits}));
    codec_ = std::make_unique<SnapshotCodec>(*context_->experiment);
    tunnel_->allow(most_credits_bytes(*context_->experiment));
    say(pack_ready({own_name(), request_->actors}));
  }

  void start(const WorkerStart& start) {
    const auto restarted = [this](const std::string& notice, const std::string& crash) {
      observer_->notice(notice);
      say(pack(Kind::restarted, crash.substr(0, crash.find('\n'))));
    };
    // Joining again would not free the thread of an environment that hangs.
    const auto failed = [this](const std::string& message) {
      leave(supervision_->found_stuck() ? End::fatal : End::failed, message);
    };
    supervision_ = std::make_unique<Supervision>(*self_.ptr(), context_, *observer_,
                                                 Supervision::Events{restarted, failed});
    std::vector<AgentStart> starts;
    for (int place = 0; place < request_->actors; ++place) {
      const caf::actor uploader =
          self_->system().spawn<UploadActor>(context_, caf::actor(self_), link_, place);
      starts.push_back(
          {place, start.actors[place], supervision_->watch(uploader), start.generation});
    }
    agents_ = supervision_->start_agents(std::move(starts));
    tunnel_->keep_alive();

    const Experiment& experiment = *context_->experiment;
    observer_->notice(fmt::format("joined {} as {}: {} on {}, {} x {} environments",
                                  request_->learner.text(), own_name(), experiment.agent_type,
                                  experiment.model.env.id, request_->actors,
                                  experiment.actors.envs_each));
  }

  void on_credits(const CreditPacket& credits) {
    if (credits.snapshot) {
      snapshot_ = credits.snapshot;
      say(pack(Kind::taken));
    }
    require(snapshot_ != nullptr, "a credit came before any snapshot");
    for (std::size_t i = 0; i < credits.places.size(); ++i) {
      const auto delivery = std::make_shared<Delivery>();
      delivery->role = credits.roles[i];
      self_->send(agents_[credits.places[i]], Credit{snapshot_, delivery});
    }
  }

  void say(std::string packet) { self_->send(link_, std::move(packet)); }

  /// The learner closes the connection once it has the reason.
  void leave(End kind, const std::string& reason) {
    if (ending_) return;
    say(pack(Kind::leaving, std::string_view(reason).substr(0, Tunnel::kFirstLimit / 2)));
    ending_ = {kind, reason};
  }

  void end(End kind, const std::string& reason) {
    if (ending_) return;
    tunnel_->close(reason);
    ending_ = {kind, reason};
  }

  caf::scoped_actor self_;
  Tunnel* tunnel_;
  const JoinRequest* request_;
  const Catalog* catalog_;
  const TrainingObserver* observer_;

  caf::actor link_;
  RunContextPtr context_;
  std::vector<caf::actor> agents_;
  std::unique_ptr<Supervision> supervision_;  ///< Null until the actors are started.
  std::unique_ptr<SnapshotCodec> codec_;
  SnapshotPtr snapshot_;

  Stopwatch::Clock::time_point next_tick_;

  std::optional<WorkerEnding> ending_;
  bool disconnected_ = false;
};

}  // namespace

WorkerEnding work_for_learner(Transport& transport, Tunnel& tunnel, const JoinRequest& request,
                              const Catalog& catalog, const TrainingObserver& observer) {
  using End = WorkerEnding::Kind;
  auto runtime = std::make_unique<Runtime>(request.actors, false, true);
  WorkerSession session(runtime->system, tunnel, request, catalog, observer);
  WorkerEnding ending = session.run();
  transport.stop();
  if (!session.has_stuck_actors()) return ending;
  abandon(std::move(runtime));
  observer.notice(kNotClosed);
  if (ending.kind == End::lost || ending.kind == End::failed) ending.kind = End::fatal;
  return ending;
}

}  // namespace troupe::actors

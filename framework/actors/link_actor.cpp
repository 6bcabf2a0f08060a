#include <fmt/core.h>

#include "delivery_codec.h"
#include "dispatcher.h"
#include "protocol.h"
#include "require.h"
#include "runtime.h"

namespace troupe::actors {
namespace {

/// Stands in for the agent actors of one worker. It checks all that the worker sends, and ends with
/// the connection. Of a worker's failures, only divergence ends the run.
class LinkActor final : public SupervisedActor {
 public:
  LinkActor(caf::actor_config& config, RunContextPtr context, caf::actor supervisor,
            caf::actor learner, TunnelPtr tunnel)
      : SupervisedActor(config, std::move(context), std::move(supervisor)),
        learner_(std::move(learner)),
        tunnel_(std::move(tunnel)),
        name_("at " + tunnel_->peer),
        codec_(*context_->experiment) {}

  caf::behavior make_behavior() override {
    set_default_handler(
        [this](caf::scheduled_actor*, caf::message_view&) -> caf::result<caf::message> {
          tunnel_->close("it sent an unknown message");
          return caf::delegated<caf::message>();
        });
    return {[this](const std::string& bytes) { on_packet(bytes); },
            [this](const WorkerIds& ids) { on_admitted(ids); },
            [this](const Credit& credit) {
              dispatcher_.value().grant(credit);
              dispatch();
            },
            [this](const Dismiss& dismissal) { send_away(dismissal); },
            [this](TimeUp) { tunnel_->close("it did not leave when told"); },
            [this](const Disconnected& lost) {
              if (!dismissal_) tell(dispatcher_ ? "left" : "did not join", lost.reason);
              quit();
            }};
  }

  void on_exit() override {
    learner_ = worker_ = nullptr;
    tunnel_.reset();
    dispatcher_.reset();
    SupervisedActor::on_exit();
  }

 private:
  using Kind = Packet::Kind;

  void on_packet(const std::string& bytes) {
    try {
      const Packet packet = Packet::read(bytes);
      if (!worker_) return on_hello(packet);
      if (packet.kind == Kind::leaving) return tunnel_->close(packet.reason());
      if (dismissal_) return;
      if (packet.kind == Kind::ready && actors_ == 0) return on_ready(read_ready(packet));
      if (packet.kind == Kind::diverged && dispatcher_) {
        return send(supervisor_, Failure{fmt::format("on worker {}: {}", name_, packet.reason())});
      }
      if (packet.kind == Kind::restarted && dispatcher_) {
        ++tunnel_->traffic->restarts;
        return tell("restarted environments", packet.reason());
      }
      require(dispatcher_ && (packet.kind == Kind::delivery || packet.kind == Kind::taken),
              "it spoke out of turn");
      if (packet.kind == Kind::delivery)
        return send(learner_, Experience{dispatcher_.value().receive(packet)});
      dispatcher_.value().snapshot_taken();
    } catch (const Error& error) {
      return send_away({Kind::refused, fmt::format("it broke the protocol: {}", error.what())});
    }
    dispatch();
  }

  void on_hello(const Packet& packet) {
    require(packet.kind == Kind::hello && current_sender(), "it did not say hello");
    worker_ = caf::actor_cast<caf::actor>(current_sender());
    send(worker_, dismissal_ ? pack(dismissal_->kind, dismissal_->reason)
                             : pack(Kind::config, context_->worker_config));
  }

  void on_ready(WorkerInfo info) {
    name_ = fmt::format("{} ({})", info.name, tunnel_->peer);
    actors_ = info.actors;
    info.traffic = tunnel_->traffic;
    send(learner_, WorkerJoined{std::move(info)});
  }

  void on_admitted(const WorkerIds& ids) {
    dispatcher_.emplace(context_->experiment, ids);
    if (dismissal_) return;
    tunnel_->allow(most_delivery_bytes(*context_->experiment));
    send(worker_, pack_start({ids.actors, context_->generation(ids.worker)}));
    send(supervisor_, ShowNotice{fmt::format("worker {} joined with {} actor(s)", name_, actors_)});
  }

  void dispatch() {
    while (!dismissal_) {
      const std::optional<CreditPacket> credits = dispatcher_.value().next();
      if (!credits) return;
      send(worker_, pack_credits(*credits, codec_));
    }
  }

  void send_away(const Dismiss& dismissal) {
    if (dismissal_) return;
    dismissal_ = dismissal;
    if (dismissal.kind == Kind::refused) tell("was refused", dismissal.reason);
    if (worker_) send(worker_, pack(dismissal.kind, dismissal.reason));
    delayed_send(this, std::chrono::seconds(3), TimeUp{});
  }

  void tell(const char* event, const std::string& reason) {
    send(supervisor_, ShowNotice{fmt::format("worker {} {}: {}", name_, event, reason)});
  }

  caf::actor learner_, worker_;
  TunnelPtr tunnel_;
  std::string name_;
  SnapshotCodec codec_;
  int actors_ = 0;  ///< It is 0 until the worker is ready.
  std::optional<Dispatcher> dispatcher_;
  std::optional<Dismiss> dismissal_;
};

}  // namespace

caf::actor spawn_link(caf::actor_system& system, const RunContextPtr& context,
                      const caf::actor& supervisor, const caf::actor& learner, TunnelPtr tunnel) {
  caf::actor link = system.spawn<LinkActor>(context, supervisor, learner, tunnel);
  try {
    publish_through(*tunnel, link);
  } catch (const Unreachable& error) {
    caf::anon_send(link, Disconnected{error.what()});
  }
  return link;
}

}  // namespace troupe::actors

#include <fmt/core.h>

#include "builtin_ops.h"
#include "delivery_codec.h"
#include "dispatcher.h"
#include "protocol.h"
#include "runtime.h"

namespace troupe::actors {
namespace {

/// Stands in for the agent actors of one worker. It checks all that the worker sends, and ends with
/// the connection. Of a worker's failures, only divergence ends the run.
class LinkActor final : public Member {
 public:
  LinkActor(caf::actor_config& config, RunContextPtr context, caf::actor supervisor,
            caf::actor learner, TunnelPtr tunnel)
      : Member(config, std::move(context), std::move(supervisor)),
        learner_(std::move(learner)),
        tunnel_(std::move(tunnel)),
        name_("at " + tunnel_->peer) {}

  caf::behavior make_behavior() override {
    set_default_handler(
        [this](caf::scheduled_actor*, caf::message_view&) -> caf::result<caf::message> {
          tunnel_->close("it sent an unknown message");
          return caf::delegated<caf::message>();
        });
    return {[this](const std::string& bytes) { on_packet(bytes); },
            [this](const Seats& seats) { on_seats(seats); },
            [this](const Credit& credit) {
              dispatcher_.value().grant(*credit.grant);
              dispatch();
            },
            [this](const Farewell& farewell) { bid(farewell); },
            [this](TimeUp) { tunnel_->close("it did not leave when told"); },
            [this](const Cut& cut) {
              if (!farewell_) tell(dispatcher_ ? "left" : "did not join", cut.reason);
              quit();
            }};
  }

  void on_exit() override {
    learner_ = worker_ = nullptr;
    tunnel_.reset();
    dispatcher_.reset();
    Member::on_exit();
  }

 private:
  using Kind = Packet::Kind;

  void on_packet(const std::string& bytes) {
    try {
      const Packet packet = Packet::read(bytes);
      if (!worker_) return on_hello(packet);
      if (packet.kind == Kind::leaving) return tunnel_->close(packet.reason());
      if (farewell_) return;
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
      return bid({Kind::refused, fmt::format("it broke the protocol: {}", error.what())});
    }
    dispatch();
  }

  void on_hello(const Packet& packet) {
    require(packet.kind == Kind::hello && current_sender(), "it did not say hello");
    worker_ = caf::actor_cast<caf::actor>(current_sender());
    send(worker_,
         farewell_ ? pack(farewell_->kind, farewell_->reason) : pack(Kind::terms, context_->terms));
  }

  void on_ready(Applicant applicant) {
    name_ = fmt::format("{} ({})", applicant.name, tunnel_->peer);
    actors_ = applicant.actors;
    applicant.traffic = tunnel_->traffic;
    send(learner_, Enlist{std::move(applicant)});
  }

  void on_seats(const Seats& seats) {
    dispatcher_.emplace(context_->experiment, seats);
    if (farewell_) return;
    tunnel_->allow(most_delivery_bytes(*context_->experiment));
    send(worker_, pack_seats({seats.actors, context_->generation(seats.worker)}));
    send(supervisor_, News{fmt::format("worker {} joined with {} actor(s)", name_, actors_)});
  }

  void dispatch() {
    while (!farewell_) {
      const std::optional<CreditNote> note = dispatcher_.value().next();
      if (!note) return;
      send(worker_, pack_credits(*note, *context_->experiment));
    }
  }

  void bid(const Farewell& farewell) {
    if (farewell_) return;
    farewell_ = farewell;
    if (farewell.kind == Kind::refused) tell("was refused", farewell.reason);
    if (worker_) send(worker_, pack(farewell.kind, farewell.reason));
    delayed_send(this, std::chrono::seconds(3), TimeUp{});
  }

  void tell(const char* event, const std::string& reason) {
    send(supervisor_, News{fmt::format("worker {} {}: {}", name_, event, reason)});
  }

  caf::actor learner_, worker_;
  TunnelPtr tunnel_;
  std::string name_;
  int actors_ = 0;  ///< Until it is ready.
  std::optional<Dispatcher> dispatcher_;
  std::optional<Farewell> farewell_;
};

}  // namespace

caf::actor spawn_link(caf::actor_system& system, const RunContextPtr& context,
                      const caf::actor& supervisor, const caf::actor& learner, TunnelPtr tunnel) {
  caf::actor link = system.spawn<LinkActor>(context, supervisor, learner, tunnel);
  try {
    publish_through(*tunnel, link);
  } catch (const Unreachable& error) {
    caf::anon_send(link, Cut{error.what()});
  }
  return link;
}

}  // namespace troupe::actors

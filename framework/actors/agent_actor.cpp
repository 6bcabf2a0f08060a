#include "producer.h"
#include "protocol.h"

namespace troupe::actors {
namespace {

class AgentActor final : public Member {
 public:
  AgentActor(caf::actor_config& config, RunContextPtr context, caf::actor supervisor,
             caf::actor learner, AgentStart start)
      : Member(config, std::move(context), std::move(supervisor)),
        learner_(std::move(learner)),
        start_(std::move(start)) {}

  caf::behavior make_behavior() override {
    return {[this](const Grant& grant) {
      if (context_->halt) return;
      if (!producer_) set_up();
      if (producer_->collect(grant, context_->halt)) send(learner_, grant.delivery);
    }};
  }

  void on_exit() override {
    producer_.reset();  // closes the environments
    learner_ = nullptr;
    Member::on_exit();
  }

 private:
  void set_up() {
    producer_ = make_producer(context_->experiment, start_.index, start_.generation,
                              &context_->heartbeats[start_.index]);
    if (const auto notice =
            start_.state.empty() ? std::nullopt : producer_->restore(start_.state)) {
      send(supervisor_, Note{*notice});
    }
    start_.state = {};
  }

  caf::actor learner_;
  AgentStart start_;
  std::unique_ptr<Producer> producer_;
};

}  // namespace

caf::actor spawn_agent(caf::actor_system& system, const RunContextPtr& context,
                       const caf::actor& supervisor, const caf::actor& learner, AgentStart start) {
  return system.spawn<AgentActor>(context, supervisor, learner, std::move(start));
}

}  // namespace troupe::actors

#include "collector.h"
#include "protocol.h"

namespace troupe::actors {
namespace {

/// Whether there is a thread for everything that can have work while the agent actors play.
bool has_thread_of_its_own(const Experiment& experiment) {
  const ActorSettings& actors = experiment.actors;
  const int others =
      (actors.sync != Sync::lockstep ? 1 : 0) + (experiment.evaluation.every_steps > 0 ? 1 : 0);
  return !actors.double_buffer && actors.count + others <= experiment.threads;
}

/// The agent actor of the framework. It gives up its thread while environments work elsewhere,
/// if another actor may need it.
class AgentActor final : public SupervisedActor {
 public:
  AgentActor(caf::actor_config& config, RunContextPtr context, caf::actor supervisor,
             AgentStart start)
      : SupervisedActor(config, std::move(context), std::move(supervisor)),
        start_(std::move(start)) {}

  caf::behavior make_behavior() override {
    return {[this](const Credit& credit) {
              credits_.push_back(credit);
              if (credits_.size() == 1) collect();
            },
            [this](Continue) { collect(); },
            [this](Retry) {
              crashed_ = false;
              collector_->recover(credits_.front());
              collect();
            }};
  }

  void on_exit() override {
    collector_.reset();  // closes the environments
    start_.receiver = nullptr;
    SupervisedActor::on_exit();
  }

 private:
  void collect() {
    if (context_->halt || crashed_ || credits_.empty()) return;
    if (!collector_) set_up();
    const Credit& credit = credits_.front();
    LiveStatus& live = context_->statuses[start_.place];
    live.show("playing");
    try {
      if (!collector_->collect(credit, context_->halt)) return;
    } catch (const EnvironmentCrash& crash) {
      live.show("restarting");
      ++live.restarts;
      return report(crash);
    }
    live.show("waiting");
    send(start_.receiver, Experience{credit.delivery});
    credits_.pop_front();
    if (!credits_.empty()) send(this, Continue{});
  }

  void set_up() {
    EnvHooks own = hooks(context_->heartbeats[start_.place]);
    own.keeps_thread = has_thread_of_its_own(*context_->experiment);
    collector_ =
        collector_for({context_->experiment, start_.index, start_.generation, own, start_.place});
    if (const auto notice =
            start_.state.empty() ? std::nullopt : collector_->restore(start_.state)) {
      send(supervisor_, ShowNotice{*notice, true});
    }
    start_.state = {};
  }

  AgentStart start_;
  std::deque<Credit> credits_;
  std::unique_ptr<Collector> collector_;
};

}  // namespace

caf::actor spawn_agent(caf::actor_system& system, const RunContextPtr& context,
                       const caf::actor& supervisor, AgentStart start) {
  return system.spawn<AgentActor>(context, supervisor, std::move(start));
}

}  // namespace troupe::actors

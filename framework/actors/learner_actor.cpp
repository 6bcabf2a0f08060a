#include "protocol.h"

namespace troupe::actors {
namespace {

class LearnerActor final : public Member, private LearnerLoop::Outbox {
 public:
  LearnerActor(caf::actor_config& config, RunContextPtr context, caf::actor supervisor,
               caf::actor writer, std::shared_ptr<Learner> learner)
      : Member(config, std::move(context), std::move(supervisor)),
        writer_(std::move(writer)),
        learner_(std::move(learner)),
        loop_(*context_->experiment, *learner_, *this, context_->clock, context_->halt) {}

  caf::behavior make_behavior() override {
    return {[this](const Experience& experience) { loop_.deliver(experience.delivery); },
            [this](const Begin& begin) {
              cast_ = begin;
              loop_.start(begin.evaluated_steps);
            },
            [this](Continue) { loop_.resume(); },
            [this](Scored) { loop_.scored(); },
            [this](TimeUp) { loop_.stop("seconds"); },
            [this](Saved) { loop_.saved(); },
            [this](Finish) {
              send(supervisor_, Finished{loop_.finish()});
              quit();
            }};
  }

  void on_exit() override {
    cast_ = {};
    writer_ = nullptr;
    Member::on_exit();
  }

 private:
  void grant(const Grant& grant) override {
    send(cast_.agents[grant.delivery->actor], Credit{std::make_shared<Grant>(grant)});
  }
  void yield() override { send(this, Continue{}); }
  void log(const Progress& progress) override { send(writer_, Log{progress}); }
  void save(CheckpointPtr checkpoint) override { send(writer_, Save{std::move(checkpoint)}); }
  void evaluate(CheckpointPtr checkpoint) override { send(cast_.evaluator, std::move(checkpoint)); }
  void show(const Progress& progress) override { send(supervisor_, progress); }
  void done(const std::string& stop_reason) override { send(supervisor_, Done{stop_reason}); }

  caf::actor writer_;
  Begin cast_;
  std::shared_ptr<Learner> learner_;
  LearnerLoop loop_;
};

}  // namespace

caf::actor spawn_learner(caf::actor_system& system, const RunContextPtr& context,
                         const caf::actor& supervisor, const caf::actor& writer,
                         std::shared_ptr<Learner> learner) {
  return system.spawn<LearnerActor>(context, supervisor, writer, std::move(learner));
}

}  // namespace troupe::actors

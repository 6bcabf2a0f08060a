#include "direction.h"
#include "evaluation.h"
#include "protocol.h"

namespace troupe::actors {
namespace {

/// Plays a few steps for each message, so that it shares a thread with training instead of
/// holding it.
class EvaluatorActor final : public Member {
 public:
  EvaluatorActor(caf::actor_config& config, RunContextPtr context, caf::actor supervisor,
                 caf::actor learner, caf::actor writer)
      : Member(config, std::move(context), std::move(supervisor)),
        learner_(std::move(learner)),
        writer_(std::move(writer)) {}

  caf::behavior make_behavior() override {
    return {[this](const CheckpointPtr& checkpoint) { begin(checkpoint); },
            [this](Continue) { advance(); },
            [this](Retry) {
              crashed_ = false;
              evaluation_->recover();
              advance();
            }};
  }

  void on_exit() override {
    evaluation_.reset();
    learner_ = writer_ = nullptr;
    Member::on_exit();
  }

 private:
  static constexpr std::int64_t kStepsAtOnce = 8;

  void begin(const CheckpointPtr& checkpoint) {
    const Experiment& experiment = *context_->experiment;
    checkpoint_ = checkpoint;
    // The same seeds every time, so that scores differ by the weights alone.
    evaluation_ = std::make_unique<Evaluation>(
        experiment.model_in(role_in(checkpoint->tensors)),
        Evaluation::Settings{.episodes = experiment.evaluation_episodes,
                             .seed = experiment.random(Stream::evaluation),
                             .hooks = hooks(context_->heartbeats.back())});
    evaluation_->store().import_variables(checkpoint->tensors);
    advance();
  }

  void advance() {
    if (!evaluation_ || crashed_) return;
    try {
      if (!evaluation_->advance(kStepsAtOnce)) {
        if (!evaluation_->is_waiting()) send(this, Continue{});
        return;
      }
    } catch (const EnvironmentCrash& crash) {
      return report(crash);
    }
    send(writer_, SaveEvaluation{std::move(checkpoint_), evaluation_->result(), learner_});
    evaluation_.reset();
  }

  caf::actor learner_, writer_;
  CheckpointPtr checkpoint_;
  std::unique_ptr<Evaluation> evaluation_;
};

}  // namespace

caf::actor spawn_evaluator(caf::actor_system& system, const RunContextPtr& context,
                           const caf::actor& supervisor, const caf::actor& learner,
                           const caf::actor& writer) {
  return system.spawn<EvaluatorActor>(context, supervisor, learner, writer);
}

}  // namespace troupe::actors

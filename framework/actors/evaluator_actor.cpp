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
                 caf::actor learner)
      : Member(config, std::move(context), std::move(supervisor)), learner_(std::move(learner)) {}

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
    learner_ = nullptr;
    Member::on_exit();
  }

 private:
  static constexpr std::int64_t kStepsAtOnce = 8;

  void begin(const CheckpointPtr& checkpoint) {
    const Experiment& experiment = *context_->experiment;
    Model model = experiment.model_in(role_in(checkpoint->tensors));
    const std::optional<EnvSetup>& own_env = experiment.evaluation.env;
    const bool as_trained = !own_env || (own_env->id == model.env.id && model.env.time_limit == 0);
    episode_bound_ = as_trained ? episode_bound(experiment, checkpoint->tensors, checkpoint->steps)
                                : kLongestEpisode;
    if (own_env) model.env = *own_env;
    // It would be the second instance in this process, where training has only one.
    if (model.env.isolate && experiment.envs_in_a_process(model.env) == 1 && !experiment.data)
      model.env.isolate(model.env);
    // The same seeds every time, so that scores differ by the weights alone.
    evaluation_ = std::make_unique<Evaluation>(
        model,
        Evaluation::Settings{.episodes = experiment.evaluation.episodes,
                             .seed = experiment.random(Stream::evaluation),
                             .max_envs = experiment.envs_in_a_process(model.env),
                             .episode_bound = episode_bound_,
                             .first_index = experiment.actors.count * experiment.actors.envs_each,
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
    const EpisodeSummary result = evaluation_->result();
    if (result.cut > 0 && !std::exchange(has_mentioned_cuts_, true))
      send(supervisor_, News{"in an evaluation, " + describe_cut(result, episode_bound_)});
    send(learner_, Scored{result});
    evaluation_.reset();
  }

  caf::actor learner_;
  std::int64_t episode_bound_ = 0;
  bool has_mentioned_cuts_ = false;
  std::unique_ptr<Evaluation> evaluation_;
};

}  // namespace

caf::actor spawn_evaluator(caf::actor_system& system, const RunContextPtr& context,
                           const caf::actor& supervisor, const caf::actor& learner) {
  return system.spawn<EvaluatorActor>(context, supervisor, learner);
}

}  // namespace troupe::actors

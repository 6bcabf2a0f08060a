#include "evaluation.h"
#include "protocol.h"
#include "roles.h"

namespace troupe::actors {
namespace {

/// Plays a few steps for each message, so that it shares a thread with training instead of
/// holding it.
class EvaluatorActor final : public SupervisedActor {
 public:
  EvaluatorActor(caf::actor_config& config, RunContextPtr context, caf::actor supervisor,
                 caf::actor learner, std::optional<std::int64_t> cut_length)
      : SupervisedActor(config, std::move(context), std::move(supervisor)),
        learner_(std::move(learner)),
        cut_length_(cut_length) {}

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
    SupervisedActor::on_exit();
  }

 private:
  static constexpr std::int64_t kStepsAtOnce = 8;

  void begin(const CheckpointPtr& checkpoint) {
    const Experiment& experiment = *context_->experiment;
    Model model = experiment.model_in(role_in(checkpoint->tensors));
    const std::optional<EnvSetup>& own_env = experiment.evaluation.env;
    const bool as_trained = !own_env || (own_env->id == model.env.id && model.env.time_limit == 0);
    const std::int64_t bound =
        as_trained ? episode_bound(experiment, longest_episode_in(checkpoint->tensors))
                   : kLongestEpisode;
    if (own_env) model.env = *own_env;
    // Training has only one instance in this process, so the evaluation's runs in another process.
    if (model.env.isolate && experiment.envs_in_a_process(model.env) == 1 &&
        experiment.evaluation.isolates_lone_env)
      model.env.isolate(model.env);
    // The same seeds every time, so that scores differ by the weights alone.
    evaluation_ = std::make_unique<Evaluation>(
        model,
        Evaluation::Settings{
            .episodes = experiment.evaluation.episodes,
            .seed = experiment.random(Stream::evaluation),
            .max_envs = experiment.envs_in_a_process(model.env),
            .episode_bound = cut_length_.value_or(bound),
            .first_index = experiment.actors.of_all_learners() * experiment.actors.envs_each,
            .hooks = hooks(context_->heartbeats.back())},
        Evaluation::loop_for(experiment, checkpoint->tensors,
                             {.rivals = experiment.self_play ? pool_in(checkpoint->tensors)
                                                             : std::vector<Rival>()}));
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
    if (result.cut > 0 && !std::exchange(cut_length_, result.cut_length))
      send(supervisor_, ShowNotice{"in an evaluation, " + describe_cut(result)});
    send(learner_, Scored{result});
    evaluation_.reset();
  }

  caf::actor learner_;
  /// Once an episode has been cut, all are cut at that length, or scores would not compare.
  std::optional<std::int64_t> cut_length_;
  std::unique_ptr<Evaluation> evaluation_;
};

}  // namespace

caf::actor spawn_evaluator(caf::actor_system& system, const RunContextPtr& context,
                           const caf::actor& supervisor, const caf::actor& learner,
                           std::optional<std::int64_t> cut_length) {
  return system.spawn<EvaluatorActor>(context, supervisor, learner, cut_length);
}

}  // namespace troupe::actors

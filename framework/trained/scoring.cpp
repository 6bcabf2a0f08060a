#include "scoring.h"

#include "far_inputs.h"
#include "reports.h"
#include "watchdog.h"

namespace troupe {
namespace {

Score play_and_score(const TrainedRun& run, const Scoring& scoring, const EnvHooks& hooks) {
  const Experiment& experiment = *run.experiment;
  const EnvSetup& env = experiment.model.env;
  FarInputs far(experiment.model, run.checkpoint.tensors);
  Evaluation evaluation(
      experiment.model,
      {.episodes = scoring.episodes,
       .seed = random_stream(scoring.seed.value_or(experiment.seed), Stream::playing),
       .greedy = !scoring.sample,
       .max_envs = experiment.envs_in_a_process(env),
       .episode_bound = run.episode_bound,
       .hooks = hooks,
       .before_acting = [&](const Table& seen) { far.add(seen); }});
  run.load_into(evaluation.store());
  for (std::int64_t restarts = 0;; scoring.after_step(evaluation)) {
    try {
      if (evaluation.advance(1)) break;
    } catch (const EnvironmentCrash& crash) {
      scoring.notice(env.spend_restart(crash.what(), restarts));
      evaluation.recover();
    }
  }
  const EpisodeSummary result = evaluation.result();
  if (result.cut > 0) scoring.notice(describe_cut(result));
  if (const auto warning = far.describe()) scoring.notice("warning: " + *warning);
  return {result, evaluation_json(result, evaluation.episodes(), far.count())};
}

}  // namespace

Score score_run(const TrainedRun& run, const Scoring& scoring) {
  const auto score = std::make_shared<Score>();
  play_with_watchdog(run.experiment->model.env, [run, scoring, score](const EnvHooks& hooks) {
    *score = play_and_score(run, scoring, hooks);
  });
  return *score;
}

}  // namespace troupe

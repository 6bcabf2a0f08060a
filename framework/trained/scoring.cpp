#include "scoring.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include "far_inputs.h"
#include "reports.h"
#include "spec_json.h"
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
       .before_acting = [&](const Table& seen) { far.add(seen); }},
      Evaluation::loop_for(experiment, run.checkpoint.tensors,
                           {.rivals = scoring.rivals, .greedy = !scoring.sample}));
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
  return {result, evaluation_json(result, evaluation.episodes(), far.count(), env.spec())};
}

}  // namespace

Rival find_rival(const std::string& name, const TrainedRun& against, bool sample,
                 const Allowed& allowed, const Catalog& catalog, const Notice& notice) {
  const EnvSetup& env = against.experiment->model.env;
  if (!env.spec().game || env.spec().game->players.size() < 2)
    throw ConfigError("an opponent needs a game, and " + env.id + " has only one player");
  if (name == "random") return random_rival();
  const TrainedRun run =
      TrainedRun::load({{name}, {}, {}, {}, allowed}, catalog, {.notice = notice, .plays = false});
  const EnvSetup& other = run.experiment->model.env;
  if (to_string(whole_spec(other.spec()).observation) !=
          to_string(whole_spec(env.spec()).observation) ||
      spec_to_json(other.spec())["players"] != spec_to_json(env.spec())["players"])
    throw ConfigError(fmt::format("{} played {}, which has other players or spaces than {}", name,
                                  other.id, env.id));
  return {[run, sample](const Model& /*model*/, int player) {
    const TrainedRun own = run.for_player(run.experiment->game()->players[player].name);
    return chooser_with(own.experiment->model, own.checkpoint.tensors, !sample);
  }};
}

Score score_run(const TrainedRun& run, const Scoring& scoring) {
  const auto score = std::make_shared<Score>();
  play_with_watchdog(run.experiment->model.env, [run, scoring, score](const EnvHooks& hooks) {
    *score = play_and_score(run, scoring, hooks);
  });
  return *score;
}

}  // namespace troupe

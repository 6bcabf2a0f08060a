#include <fmt/core.h>

#include "commands.h"
#include "console.h"
#include "evaluation.h"
#include "far_inputs.h"
#include "progress_display.h"
#include "reports.h"
#include "watchdog.h"

namespace troupe::cli {
namespace {

/// Plays all the episodes, with the restarts that training would allow.
void play_through(Evaluation& evaluation, const EnvSetup& env, std::int64_t episodes) {
  constexpr double kQuietSeconds = 1;
  StatusLine line;
  const auto start = Stopwatch::Clock::now();
  for (std::int64_t restarts = 0;;) {
    try {
      if (evaluation.advance(1)) break;
    } catch (const EnvironmentCrash& crash) {
      line.clear();
      print_notice(env.spend_restart(crash.what(), restarts));
      evaluation.recover();
    }
    if (!line.is_due(Stopwatch::since(start) - kQuietSeconds)) continue;
    const EpisodeSummary so_far = evaluation.result();
    line.show(fmt::format("episodes {} of {} | steps {} | return {}", with_commas(so_far.episodes),
                          with_commas(episodes), with_commas(evaluation.steps()),
                          so_far.episodes > 0 ? format_return(so_far.mean_return) : "-"));
  }
  line.clear();
}

std::string describe_result(const EpisodeSummary& result, const std::string& env) {
  std::string text =
      fmt::format("{} episode{} of {}: return {} +/- {}, length {:.1f}", result.episodes,
                  result.episodes == 1 ? "" : "s", env, format_return(result.mean_return),
                  format_return(result.std_return), result.mean_length);
  for (const auto& [name, value] : result.metrics) text += fmt::format(", {} {:.3g}", name, value);
  return text + (result.cut > 0 ? fmt::format(", {} cut short\n", result.cut) : "\n");
}

}  // namespace

int eval(const PlayArguments& arguments, const Catalog& catalog) {
  const TrainedRun run = TrainedRun::load(arguments, catalog, {print_notice});
  play_with_watchdog(run.experiment->model.env, [run, arguments](const EnvHooks& hooks) {
    const Experiment& experiment = *run.experiment;
    const EnvSetup& env = experiment.model.env;
    const std::int64_t episodes = arguments.episodes.value_or(kUsualEpisodes);
    FarInputs far(experiment.model, run.checkpoint.tensors);
    Evaluation evaluation(
        experiment.model,
        {.episodes = episodes,
         .seed = random_stream(arguments.seed.value_or(experiment.seed), Stream::playing),
         .greedy = !arguments.sample,
         .max_envs = experiment.envs_in_a_process(env),
         .episode_bound = run.episode_bound,
         .hooks = hooks,
         .before_acting = [&](const Table& seen) { far.add(seen); }});
    run.load_into(evaluation.store());
    play_through(evaluation, env, episodes);
    const EpisodeSummary result = evaluation.result();
    if (result.cut > 0) print_notice(describe_cut(result));
    if (const auto warning = far.describe()) print_notice("warning: " + *warning);
    print_result(arguments.json ? evaluation_json(result, evaluation.episodes(), far.count())
                                : describe_result(result, env.id));
  });
  return 0;
}

}  // namespace troupe::cli

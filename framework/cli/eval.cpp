#include <fmt/core.h>

#include "commands.h"
#include "evaluation.h"
#include "reports.h"
#include "trained_run.h"

namespace troupe::cli {

int eval(const PlayArguments& arguments, const Catalog& catalog) {
  const TrainedRun run = TrainedRun::load(arguments.run, arguments.weights,
                                          {arguments.task, arguments.env, arguments.settings},
                                          catalog, {print_notice});
  const Experiment& experiment = *run.experiment;
  Evaluation evaluation(
      experiment.model,
      {.episodes = arguments.episodes.value_or(kUsualEpisodes),
       .seed = random_stream(arguments.seed.value_or(experiment.seed), Stream::playing),
       .greedy = !arguments.sample});
  run.load_into(evaluation.store());
  constexpr std::int64_t kLongEpisode = 10000;
  bool warned = false;
  for (std::int64_t restarts = 0;;) {
    if (experiment.model.env.time_limit == 0 &&
        evaluation.steps_without_an_ending() == kLongEpisode && !std::exchange(warned, true)) {
      print_notice(
          "no episode has ended in 10,000 steps; to limit them, add --set env.time_limit=N");
    }
    try {
      if (evaluation.advance(1)) break;
    } catch (const EnvironmentCrash& crash) {
      print_notice(experiment.model.env.spend_restart(crash.what(), restarts));
      evaluation.recover();
    }
  }

  const EpisodeSummary result = evaluation.result();
  if (arguments.json) {
    print_result(evaluation_json(result));
    return 0;
  }
  std::string text =
      fmt::format("{} episode{} of {}: return {:.2f} +/- {:.2f}, length {:.1f}", result.episodes,
                  result.episodes == 1 ? "" : "s", experiment.model.env.id, result.mean_return,
                  result.std_return, result.mean_length);
  for (const auto& [name, value] : result.metrics) text += fmt::format(", {} {:.3g}", name, value);
  print_result(text + "\n");
  return 0;
}

}  // namespace troupe::cli

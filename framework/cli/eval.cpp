#include <fmt/core.h>

#include "commands.h"
#include "evaluation.h"
#include "reports.h"
#include "trained_run.h"

namespace troupe::cli {

int eval(const PlayArguments& arguments, const Catalog& catalog) {
  const TrainedRun run =
      TrainedRun::load(arguments.run, arguments.weights, arguments.env, catalog, print_notice);
  const Experiment& experiment = *run.experiment;
  Evaluation evaluation(
      experiment.model,
      {.episodes = arguments.episodes,
       .seed = random_stream(arguments.seed.value_or(experiment.seed), Stream::playing),
       .greedy = !arguments.sample});
  run.load_into(evaluation.store());
  for (bool done = false; !done;) done = evaluation.advance(1);

  const EpisodeSummary result = evaluation.result();
  if (arguments.json) {
    print_result(evaluation_json(result));
    return 0;
  }
  std::string text = fmt::format("{} episodes of {}: return {:.2f} +/- {:.2f}, length {:.1f}",
                                 result.episodes, experiment.model.env.id, result.mean_return,
                                 result.std_return, result.mean_length);
  for (const auto& [name, value] : result.metrics) text += fmt::format(", {} {:.3g}", name, value);
  print_result(text + "\n");
  return 0;
}

}  // namespace troupe::cli

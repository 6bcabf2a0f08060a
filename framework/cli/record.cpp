#include <fmt/core.h>

#include "commands.h"
#include "recorder.h"
#include "signals.h"

namespace troupe::cli {

int record(const PlayArguments& arguments, const Catalog& catalog) {
  const TrainedRun run = TrainedRun::load(arguments.run, arguments.weights,
                                          {arguments.task, arguments.env, arguments.settings},
                                          catalog, {print_notice});
  const Random seed =
      random_stream(arguments.seed.value_or(run.experiment->seed), Stream::recording);
  survive_failed_writes();
  handle_signals();
  const auto interrupted = [] { return received_signal() != 0; };
  const EpisodeSummary result = record_episodes(
      run, {arguments.episodes.value_or(kUsualEpisodes), seed, !arguments.sample, interrupted},
      arguments.out);
  print_notice(fmt::format("recorded {} episodes of {}: return {:.2f} +/- {:.2f}, length {:.1f}",
                           result.episodes, run.experiment->model.env.id, result.mean_return,
                           result.std_return, result.mean_length));
  print_result(arguments.out + "\n");
  return interrupted() ? 128 + received_signal() : 0;
}

}  // namespace troupe::cli

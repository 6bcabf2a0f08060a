#include <fmt/core.h>

#include "commands.h"
#include "progress_display.h"
#include "recorder.h"
#include "signals.h"
#include "watchdog.h"

namespace troupe::cli {

int record(const PlayArguments& arguments, const Catalog& catalog) {
  const TrainedRun run = TrainedRun::load(arguments, catalog, {print_notice});
  const Random seed =
      random_stream(arguments.seed.value_or(run.experiment->seed), Stream::recording);
  survive_failed_writes();
  handle_signals();
  const auto interrupted = [] { return received_signal() != 0; };
  const auto file = std::make_shared<EpisodeFile>(arguments.out);
  explain_crashes(run.experiment->model.env);
  const auto result = std::make_shared<EpisodeSummary>();
  std::int64_t written = 0;
  try {
    play_with_watchdog(run.experiment->model.env, [=](const EnvHooks& hooks) {
      *result = record_episodes(run,
                                {arguments.episodes.value_or(kUsualEpisodes), seed,
                                 !arguments.sample, hooks, print_notice, interrupted},
                                *file);
    });
    written = file->publish();
  } catch (const Error&) {
    if (const std::int64_t whole = file->publish(); whole > 0)
      print_notice(fmt::format("{} has the {} episodes before the failure", arguments.out, whole));
    throw;
  }
  if (written > 0) {
    if (result->cut > 0) print_notice(describe_cut(*result));
    print_notice(fmt::format("recorded {} episodes of {}: return {} +/- {}, length {:.1f}",
                             result->episodes, run.experiment->model.env.id,
                             format_return(result->mean_return), format_return(result->std_return),
                             result->mean_length));
    print_result(arguments.out + "\n");
  }
  return interrupted() ? 128 + received_signal() : 0;
}

}  // namespace troupe::cli

#include <fmt/core.h>

#include "commands.h"
#include "console.h"
#include "progress_display.h"
#include "signals.h"

namespace troupe::cli {
namespace {

std::string describe_result(const EpisodeSummary& result, const std::string& env) {
  std::string text =
      fmt::format("{} episode{} of {}: return {} +/- {}, length {:.1f}", result.episodes,
                  result.episodes == 1 ? "" : "s", env, format_return(result.mean_return),
                  format_return(result.std_return), result.mean_length);
  for (const auto& [name, value] : result.metrics)
    text += fmt::format(", {} {:.3g}", name.substr(name.starts_with("env/") ? 4 : 0), value);
  return text + (result.cut > 0 ? fmt::format(", {} cut short\n", result.cut) : "\n");
}

}  // namespace

int eval(const PlayArguments& arguments, const Catalog& catalog) {
  const TrainedRun run = TrainedRun::load(arguments, catalog, {print_notice});
  constexpr double kQuietSeconds = 1;
  const std::int64_t episodes = arguments.episodes.value_or(kUsualEpisodes);
  const auto line = std::make_shared<StatusLine>();
  const auto notice = [line](const std::string& text) {
    line->clear();
    print_notice(text);
  };
  const auto show = [=, start = Stopwatch::Clock::now()](const Evaluation& evaluation) {
    if (!line->is_due(Stopwatch::since(start) - kQuietSeconds)) return;
    const EpisodeSummary so_far = evaluation.result();
    line->show(fmt::format("episodes {} of {} | steps {} | return {}", with_commas(so_far.episodes),
                           with_commas(episodes), with_commas(evaluation.steps()),
                           so_far.episodes > 0 ? format_return(so_far.mean_return) : "-"));
  };
  const EnvSetup& env = run.experiment->model.env;
  explain_crashes(env);
  Scoring scoring{episodes, arguments.seed, arguments.sample, notice, show};
  if (arguments.opponent)
    scoring.rivals = {find_rival(*arguments.opponent, run, arguments.sample, arguments.allowed,
                                 catalog, print_notice)};
  const Score score = score_run(run, scoring);
  line->clear();
  print_result(arguments.json ? score.json : describe_result(score.summary, env.id));
  return 0;
}

}  // namespace troupe::cli

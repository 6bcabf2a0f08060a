#include <fmt/core.h>

#include <numeric>

#include "commands.h"
#include "film.h"
#include "gif_writer.h"
#include "progress_display.h"
#include "signals.h"
#include "watchdog.h"

namespace troupe::cli {

int render(const PlayArguments& arguments, const Catalog& catalog) {
  survive_failed_writes();
  require_ending(arguments.out, ".gif");
  require_replaceable(arguments.out, kGifSignature);
  const TrainedRun run =
      TrainedRun::load(arguments, catalog, {.notice = print_notice, .draws = true});
  const Random seed = random_stream(arguments.seed.value_or(run.experiment->seed), Stream::playing);
  explain_crashes(run.experiment->model.env);
  const auto result = std::make_shared<Film>();
  play_with_watchdog(run.experiment->model.env, [=](const EnvHooks& hooks) {
    *result = film_policy(
        run, {arguments.episodes.value_or(1), arguments.steps, seed, !arguments.sample, hooks});
  });
  const Film& film = *result;
  write_output(arguments.out, film.gif, kGifSignature);
  const auto episodes = static_cast<double>(film.returns.size());
  print_notice(fmt::format(
      "drew {} steps of {}: {}", film.steps, run.experiment->model.env.id,
      film.returns.empty()
          ? "the episode went on past --steps"
          : fmt::format(
                "{} episode(s), return {}", episodes,
                format_return(std::reduce(film.returns.begin(), film.returns.end()) / episodes))));
  if (episodes > 0 && episodes < static_cast<double>(arguments.episodes.value_or(1)))
    print_notice("the film ends early; raise --steps to see all the episodes");
  print_result(arguments.out + "\n");
  return 0;
}

}  // namespace troupe::cli

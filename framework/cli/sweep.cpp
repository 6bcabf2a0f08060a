#include <fmt/core.h>

#include "commands.h"
#include "machine.h"
#include "ranking.h"
#include "signals.h"
#include "sweep_runner.h"

namespace troupe::cli {

int sweep(const SweepArguments& arguments, const Catalog& catalog) {
  survive_failed_writes();
  if (arguments.out.empty()) throw ConfigError("--out is empty");
  Sweep wanted = Sweep::read(arguments.file);
  for (const std::string& setting : arguments.settings) wanted.base.set(setting);
  const int threads = arguments.threads > 0 ? arguments.threads : usable_cores();
  print_notice(fmt::format("{} trial(s) x {} seed(s) on {} thread(s); to look: troupe watch {}",
                           wanted.trials.size(), wanted.seeds.size(), threads,
                           shell_word(arguments.out)));
  SweepFolder folder(arguments.out, wanted, threads, catalog, print_notice);
  handle_signals();
  if (!run_trials(folder, wanted, threads, print_notice, [] { return received_signal() != 0; })) {
    print_notice("interrupted and saved; the same command goes on from here");
    return 128 + received_signal();
  }

  const Ranking ranking(folder.trials, wanted);
  const Folder& out = folder.folder();
  const Path table = "results.csv", best = "best.json";
  if (ranking.best() != nullptr || !out.has(best)) out.replace(table, ranking.csv());
  if (ranking.best() == nullptr)
    throw Error("every trial failed; the first: " + folder.trials[0].failure);
  Json winner = object_in_file(out, SweepFolder::config_of(*ranking.best()));
  winner.erase("threads");  // which was its share of the sweep's, and changes no result
  out.replace(best, winner.dump(2) + "\n");
  print_result(ranking.table());
  print_notice(fmt::format(
      "scores are interquartile means over seeds; the table is in {}, and the config of {} in {}",
      (out.path() / table).string(), ranking.best()->name, (out.path() / best).string()));
  return 0;
}

}  // namespace troupe::cli

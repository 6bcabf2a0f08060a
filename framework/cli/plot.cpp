#include "commands.h"
#include "signals.h"
#include "svg_plot.h"

namespace troupe::cli {

int plot(const ViewArguments& arguments) {
  survive_failed_writes();
  require_ending(arguments.out, ".svg");
  const RunSet runs({arguments.runs.begin(), arguments.runs.end()});
  for (const ViewedRun& run : runs.runs()) {
    if (!run.problem.empty()) print_notice("warning: " + run.folder.string() + ": " + run.problem);
  }
  write_output(
      arguments.out,
      plot_svg(runs, arguments.metric, arguments.x == "steps" ? Axis::steps : Axis::seconds),
      kSvgSignature);
  print_result(arguments.out + "\n");
  return 0;
}

}  // namespace troupe::cli

#include "commands.h"
#include "read_experiment.h"
#include "run_folder.h"
#include "signals.h"
#include "svg_plot.h"
#include "variant_assigner.h"

namespace troupe::cli {
namespace {

std::string draw_curves(const ViewArguments& arguments) {
  const RunSet runs({arguments.runs.begin(), arguments.runs.end()});
  for (const ViewedRun& run : runs.runs()) {
    if (!run.problem.empty()) print_notice("warning: " + run.folder.string() + ": " + run.problem);
  }
  return plot_svg(runs, arguments.metric, arguments.x == "steps" ? Axis::steps : Axis::seconds);
}

std::string draw_paths(const ViewArguments& arguments, const Catalog& catalog) {
  if (arguments.runs.size() != 1) throw ConfigError("--paths draws one run at a time");
  const RunReader run(arguments.runs[0]);
  const ExperimentPtr experiment = read_experiment(
      run.config(), catalog,
      context_for(run, arguments.allowed, {.notice = print_notice, .plays = false}));
  NamedTensors checkpoint = find_weights(run, arguments.weights, print_notice).tensors;
  std::string picture;
  if (experiment->actors.own_variants) {
    const std::unique_ptr<Device> device = open_device("cpu");
    LearnerState state(*experiment, *device);
    VariantAssigner assigner(state);
    assigner.load(checkpoint);
    picture = assigner.picture();
  }
  if (picture.empty())
    throw ConfigError("the agent " + experiment->agent_type + " has no paths to draw");
  return picture;
}

}  // namespace

int plot(const ViewArguments& arguments, const Catalog& catalog) {
  survive_failed_writes();
  require_ending(arguments.out, ".svg");
  write_output(arguments.out,
               arguments.paths ? draw_paths(arguments, catalog) : draw_curves(arguments),
               kSvgSignature);
  print_result(arguments.out + "\n");
  return 0;
}

}  // namespace troupe::cli

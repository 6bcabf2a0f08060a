#include <fmt/core.h>

#include "commands.h"
#include "freezing.h"
#include "onnx_export.h"
#include "signals.h"
#include "spelling.h"

namespace troupe::cli {

namespace {

std::string describe_calls(const EnvSetup& env) {
  std::vector<std::string> leaves;
  std::int64_t size = 0;
  for (const Field& field : env.fields) {
    leaves.push_back(fmt::format("{} at {}", field.label(), size));
    size += field.space.type().size();
  }
  return fmt::format("a call takes an observation of size {}{}, and gives an action of size {}",
                     size, leaves.size() > 1 ? " (" + join(leaves) + ")" : "",
                     env.action_type().size());
}

}  // namespace

int export_run(const ExportArguments& arguments, const Catalog& catalog) {
  if (!arguments.onnx && !arguments.policy)
    throw ConfigError("say what to write: --onnx FILE, --policy FILE or both");
  survive_failed_writes();
  const TrainedRun run = TrainedRun::load(arguments.run, arguments.weights, {arguments.task},
                                          catalog, {.notice = print_notice, .plays = false});
  if (const auto& file = arguments.onnx) {
    write_output(*file, export_onnx(run), kOnnxSignature);
    print_result(*file + "\n");
  }
  if (const auto& file = arguments.policy) {
    write_output(*file, export_policy(run), kPolicySignature);
    print_notice(describe_calls(run.experiment->model.env));
    print_result(*file + "\n");
  }
  return 0;
}

}  // namespace troupe::cli

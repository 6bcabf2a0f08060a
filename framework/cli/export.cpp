#include "commands.h"
#include "freezing.h"
#include "onnx_export.h"
#include "signals.h"

namespace troupe::cli {

int export_run(const ExportArguments& arguments, const Catalog& catalog) {
  if (!arguments.onnx && !arguments.policy)
    throw ConfigError("say what to write: --onnx FILE, --policy FILE or both");
  survive_failed_writes();
  const TrainedRun run = TrainedRun::load(arguments.run, arguments.weights, {}, catalog,
                                          {.notice = print_notice, .plays = false});
  if (const auto& file = arguments.onnx) {
    write_output(*file, export_onnx(run), kOnnxSignature);
    print_result(*file + "\n");
  }
  if (const auto& file = arguments.policy) {
    write_output(*file, export_policy(run), kPolicySignature);
    print_result(*file + "\n");
  }
  return 0;
}

}  // namespace troupe::cli

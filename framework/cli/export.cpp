#include "commands.h"
#include "signals.h"

namespace troupe::cli {

int export_run(const ExportArguments& arguments, const Catalog& catalog) {
  if (!arguments.onnx && !arguments.policy)
    throw ConfigError("say what to write: --onnx FILE, --policy FILE or both");
  survive_failed_writes();
  write_exports(TrainedRun::load(arguments, catalog, {.notice = print_notice, .plays = false})
                    .for_player(arguments.player),
                arguments, print_notice);
  for (const auto& file : {arguments.onnx, arguments.policy}) {
    if (file) print_result(*file + "\n");
  }
  return 0;
}

}  // namespace troupe::cli

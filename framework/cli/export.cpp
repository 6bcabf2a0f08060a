#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "config_changes.h"
#include "freezing.h"
#include "onnx_export.h"
#include "signals.h"
#include "text.h"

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

/// What stood between the environment and the policy in training, and is not in an export.
std::vector<std::string> left_out_of(const Experiment& experiment) {
  const Json env = parse_json(experiment.resolved).at("env");
  std::vector<std::string> parts;
  if (value_at(env, "atari") == true) parts.emplace_back("the preprocessing of env.atari");
  for (const Json& wrapper : value_at(env, "wrappers"))
    parts.push_back("the wrapper " + json_text(wrapper));
  if (const std::int64_t repeat = experiment.model.env.action_repeat; repeat > 1)
    parts.push_back(fmt::format("env.action_repeat of {}", repeat));
  return parts;
}

}  // namespace

int export_run(const ExportArguments& arguments, const Catalog& catalog) {
  if (!arguments.onnx && !arguments.policy)
    throw ConfigError("say what to write: --onnx FILE, --policy FILE or both");
  survive_failed_writes();
  const TrainedRun run =
      TrainedRun::load(arguments, catalog, {.notice = print_notice, .plays = false});
  if (const std::vector<std::string> parts = left_out_of(*run.experiment); !parts.empty())
    print_notice("the export leaves out, for your program to apply: " + join(parts));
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

#include "exporting.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "config_changes.h"
#include "freezing.h"
#include "onnx_export.h"
#include "text.h"

namespace troupe {
namespace {

std::string describe_calls(const FrozenPolicy& policy) {
  std::vector<std::string> leaves;
  std::int64_t size = 0;
  for (const FrozenPolicy::Field& field : policy.fields) {
    leaves.push_back(fmt::format("{} at {}", field.name, size));
    size += field.frame.size();
  }
  return fmt::format("a call takes an observation of size {}{}, and gives an action of size {}",
                     size, leaves.size() > 1 ? " (" + join(leaves) + ")" : "",
                     policy.nodes[policy.action].type.size());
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

void write_exports(const TrainedRun& run, const ExportFiles& files, const Notice& notice) {
  if (const std::vector<std::string> parts = left_out_of(*run.experiment); !parts.empty())
    notice("the export leaves out, for your program to apply: " + join(parts));
  if (files.onnx) write_output(*files.onnx, onnx_file(run, files.sample), kOnnxSignature);
  if (!files.policy) return;
  const FrozenPolicy policy = freeze(run, with_action_masks(run.experiment->model), 1, true);
  write_output(*files.policy, write_policy_file(policy), kPolicySignature);
  notice(describe_calls(policy));
}

}  // namespace troupe

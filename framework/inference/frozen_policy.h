#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy_outputs.h"
#include "troupe/op.h"

namespace troupe {

/// An acting graph with its weights as constants, and all else that is needed to run it. The nodes
/// that the greedy action needs come first, so the others are computed only on request.
struct FrozenPolicy {
  static constexpr std::int64_t kUnused = -1;

  /// An op's result if `op` is set, a constant if `data` is set, and otherwise an input.
  struct Node {
    bool is_input() const { return op.empty() && data.empty(); }

    TensorType type;
    std::string op;
    std::vector<std::int64_t> inputs;  ///< Earlier nodes.
    Attributes attributes;
    std::vector<std::byte> data;  ///< Every element, or one for all.
  };
  /// A leaf of the observation. Its node has the stacked frames along the last axis, oldest first.
  struct Field {
    std::string name;
    TensorType frame;
    std::vector<float> low, high;  ///< The accepted bounds: one for each element, or one for all.
    std::int64_t node = kUnused;
  };
  /// Recurrent state: zero at an episode's start, and then the `after` of the step before.
  struct Memory {
    std::int64_t before, after;
  };

  std::vector<Node> nodes;
  std::vector<Field> fields;
  std::vector<Memory> memories;
  std::int64_t frames = 1;
  std::vector<std::int64_t> action_counts;  ///< The choices of each part; empty for a Box.
  std::int64_t mask = kUnused;              ///< u8, for the choices of all parts.
  std::int64_t first = kUnused;             ///< f32: 1 at an episode's first step, and else 0.
  std::int64_t action = kUnused;            ///< [rows, parts], in the environment's units.

  // Version 1 of the file has none of the rest.
  /// The action that is sampled at a temperature, and its two inputs; see action_outputs.h.
  std::int64_t sampled_action = kUnused, temperature = kUnused, noise = kUnused;
  /// A node for each of `kPolicyOutputs`.
  std::vector<std::int64_t> outputs = std::vector<std::int64_t>(kPolicyOutputs.size(), kUnused);
};

/// The policy file, of a graph for one row; docs/export.md has the format.
constexpr std::string_view kPolicySignature = "TROUPEPL";
std::string write_policy_file(const FrozenPolicy& policy);
/// Throws `Error`. What the nodes mean is not checked here.
FrozenPolicy read_policy_file(std::span<const std::byte> file);

}  // namespace troupe

#include "freezing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "acting_plan.h"
#include "binary_weights.h"
#include "builtin_ops.h"
#include "op_check.h"

namespace troupe {
namespace {

/// As `troupe predict` has it, a Box takes whatever its element type can hold.
FrozenPolicy::Field describe_field(const Field& field) {
  FrozenPolicy::Field frozen{field.label(), field.space.type()};
  if (field.space.kind() != Space::Kind::box) {
    for (std::int64_t i = 0; i < frozen.frame.size(); ++i) {
      frozen.low.push_back(static_cast<float>(field.space.low(i)));
      frozen.high.push_back(static_cast<float>(field.space.high(i)));
    }
    return frozen;
  }
  with_type(frozen.frame.dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<std::conditional_t<std::is_integral_v<T>, T, float>>;
    const auto high = static_cast<float>(Limits::max());
    frozen.low = {static_cast<float>(Limits::lowest())};
    frozen.high = {Limits::digits > 24 ? std::nextafter(high, 0.0F) : high};  // it was rounded up
  });
  return frozen;
}

void require_true_portable_forms(const Model& model) {
  Layout layout = model.layout;
  Trace trace(*model.ops, layout);
  trace_acting(model, trace, 2, {.greedy = true, .value = true});
  for (const Node& node : trace.nodes()) {
    if (node.op == nullptr || portable_form_agrees(*model.ops, node.op->def, trace.call_of(node)))
      continue;
    throw ConfigError(
        fmt::format("op {} cannot be exported: its portable form disagrees with its kernel",
                    node.op->def.name));
  }
}

class Freezer {
 public:
  Freezer(const TrainedRun& run, const Model& model, std::int64_t rows, bool with_value)
      : device_(open_device("cpu")),
        store_(*device_, model.layout),
        layout_(model.layout),
        trace_(*model.ops, layout_) {
    run.load_into(store_);
    trace_.use_portable_forms();
    graph_ = trace_acting(model, trace_, rows, {.greedy = true, .value = with_value});

    FrozenPolicy& policy = result.policy;
    for (std::size_t i = 0; i < graph_.decided.size(); ++i) {
      if (graph_.decided[i].name == "env_action")
        policy.action = keep(Trace::id_of(graph_.outputs[i]));
      if (graph_.decided[i].name == "value") result.value = keep(Trace::id_of(graph_.outputs[i]));
    }
    keep_memories();
    for (const Field& field : model.env.fields) {
      policy.fields.emplace_back(describe_field(field)).node = input(field.label());
    }
    policy.frames = model.env.frame_stack;
    policy.action_counts = model.env.action_counts;
    policy.mask = input("action_mask");
    policy.first = input("first");
  }

  Frozen result;

 private:
  std::int64_t input(const std::string& name) const {
    return inputs_.contains(name) ? inputs_.at(name) : FrozenPolicy::kUnused;
  }

  /// The next state of one memory may need another.
  void keep_memories() {
    std::vector<FrozenPolicy::Memory>& kept = result.policy.memories;
    for (std::size_t pass = 0; pass < graph_.memories.size(); ++pass) {
      for (std::size_t i = 0; i < graph_.memories.size(); ++i) {
        const std::int64_t before = input(graph_.memories[i].name);
        if (before == FrozenPolicy::kUnused ||
            std::ranges::count(kept, before, &FrozenPolicy::Memory::before) > 0)
          continue;
        kept.push_back({before, keep(Trace::id_of(graph_.outputs[graph_.decided.size() + i]))});
      }
    }
  }

  std::int64_t keep(int id) {
    if (kept_.contains(id)) return kept_.at(id);
    const Node& node = trace_.nodes()[id];
    if (node.op != nullptr && node.op->def.name == "binarize") {
      const Node& weights = trace_.source_of(node.inputs[0]);
      if (weights.kind == Node::Kind::state) return kept_[id] = keep_packed(weights);
    }
    FrozenPolicy::Node frozen{
        .type = node.type, .attributes = node.attributes, .data = data_of(node)};
    if (node.op != nullptr) frozen.op = exportable(node.op->def.name);
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      // A binary layer's real weights serve its gradient alone, so the binarised ones stand in.
      frozen.inputs.push_back(keep(node.inputs[i == 1 && reads_binarized(node, i) ? 2 : i]));
    }
    if (frozen.is_input()) inputs_[node.name] = std::ssize(result.policy.nodes);
    return kept_[id] = add(std::move(frozen));
  }

  std::int64_t keep_packed(const Node& state) {
    HostTensor weights(state.type);
    weights.bytes = data_of(state);
    const PackedWeights packed = PackedWeights::of(weights.as<float>(), state.type.shape.back());
    const auto add_constant = [&](DType dtype, const auto& values) {
      const std::span bytes = std::as_bytes(std::span(values));
      return add({.type = {dtype, {std::ssize(values)}}, .data = {bytes.begin(), bytes.end()}});
    };
    return add(
        {.type = state.type,
         .op = "unpack_signs",
         .inputs = {add_constant(DType::u8, packed.signs), add_constant(DType::f32, packed.scales)},
         .attributes = {{"shape", state.type.shape}}});
  }

  std::int64_t add(FrozenPolicy::Node node) {
    result.policy.nodes.push_back(std::move(node));
    return std::ssize(result.policy.nodes) - 1;
  }

  std::vector<std::byte> data_of(const Node& node) {
    const auto elements = [&](const std::vector<double>& values) {
      return HostTensor::from_values({node.type.dtype, {std::ssize(values)}}, values).bytes;
    };
    if (node.kind == Node::Kind::constant) return elements(node.values);
    if (node.kind == Node::Kind::state) {
      if (node.name != Layout::kWeights)
        throw ConfigError("a policy that acts with target weights cannot be exported");
      HostTensor weights(node.type);
      store_.read(node.name, weights.as<float>(), node.offset);
      return weights.bytes;
    }
    for (std::size_t i = 0; i < graph_.schedules.size(); ++i) {
      if (node.name == schedule_name(i)) return elements({graph_.schedules[i].to});
    }
    return {};
  }

  const std::string& exportable(const std::string& op) const {
    if (op.starts_with("random_")) {
      throw ConfigError(
          fmt::format("op {} cannot be exported: a greedy policy must draw no random numbers", op));
    }
    if (builtin_.all().contains(op)) return op;
    throw ConfigError(
        fmt::format("op {} cannot be exported: it is not built in, and its plug-in gives it no "
                    "portable form (Op::portable)",
                    op));
  }

  std::unique_ptr<Device> device_;
  VariableStore store_;
  Layout layout_;
  Trace trace_;
  ActingGraph graph_;
  OpRegistry builtin_ = builtin_ops();
  std::map<int, std::int64_t> kept_;
  std::map<std::string, std::int64_t> inputs_;
};

}  // namespace

Frozen freeze(const TrainedRun& run, const Model& model, std::int64_t rows, bool with_value) {
  require_true_portable_forms(model);
  return std::move(Freezer(run, model, rows, with_value).result);
}

std::string export_policy(const TrainedRun& run) {
  return write_policy_file(freeze(run, with_action_masks(run.experiment->model), 1, false).policy);
}

}  // namespace troupe

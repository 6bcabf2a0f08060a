#include "freezing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include <set>
#include "acting_plan.h"
#include "action_outputs.h"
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
  Freezer(const TrainedRun& run, const Model& model, std::int64_t rows, ActingMode mode)
      : device_(open_device("cpu")),
        store_(*device_, model.layout),
        layout_(model.layout),
        trace_(*model.ops, layout_) {
    run.load_into(store_);
    trace_.use_portable_forms();
    graph_ = trace_acting(model, trace_, rows, mode);

    result.action = keep_output("env_action");
    keep_memories();
    result.sampled_action = keep_output("sampled_action");
    // The value is the last, since it may need a whole network of its own.
    for (std::size_t i = kPolicyOutputs.size(); i-- > 0;)
      result.outputs[i] = keep_output(kPolicyOutputs.at(i));
    for (const Field& field : model.env.fields) {
      if (inputs_.contains(field.label()))
        result.fields.emplace_back(describe_field(field)).node = input(field.label());
    }
    result.frames = model.env.frame_stack;
    result.action_counts = model.env.action_counts;
    result.mask = input("action_mask");
    result.first = input("first");
    result.temperature = input(kTemperatureInput);
    result.noise = input(kNoiseInput);
  }

  FrozenPolicy result;

 private:
  std::int64_t keep_output(const std::string& name) {
    const auto found = std::ranges::find(graph_.decided, name, &Column::name);
    if (found == graph_.decided.end()) return FrozenPolicy::kUnused;
    return keep(Trace::id_of(graph_.outputs[found - graph_.decided.begin()]));
  }

  std::int64_t input(const std::string& name) const {
    return inputs_.contains(name) ? inputs_.at(name) : FrozenPolicy::kUnused;
  }

  /// Keeps each memory that an output reads, directly or through the next state of another.
  void keep_memories() {
    const std::size_t first_memory = graph_.decided.size();
    std::vector<int> pending;
    for (std::size_t i = 0; i < first_memory; ++i)
      pending.push_back(Trace::id_of(graph_.outputs[i]));
    std::map<std::size_t, std::pair<int, int>> needed;
    for (std::set<int> visited; !pending.empty();) {
      const int id = pending.back();
      pending.pop_back();
      if (!visited.insert(id).second) continue;
      const Node& node = trace_.nodes()[id];
      pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
      const std::size_t i =
          std::ranges::find(graph_.memories, node.name, &Column::name) - graph_.memories.begin();
      if (node.kind != Node::Kind::input || i == graph_.memories.size()) continue;
      pending.push_back(Trace::id_of(graph_.outputs[first_memory + i]));
      needed[i] = {id, pending.back()};
    }
    for (const auto& [index, ends] : needed)
      result.memories.push_back({keep(ends.first), keep(ends.second)});
  }

  std::int64_t keep(int id) {
    if (kept_.contains(id)) return kept_.at(id);
    const Node& node = trace_.nodes()[id];
    if (node.op != nullptr && node.op->binarized_input == 0) {
      const Node& weights = trace_.source_of(node.inputs[0]);
      if (weights.kind == Node::Kind::state) return kept_[id] = keep_packed(weights);
    }
    FrozenPolicy::Node frozen{
        .type = node.type, .attributes = node.attributes, .data = data_of(node)};
    if (node.op != nullptr) frozen.op = exportable(node.op->def.name);
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      // A binary layer's real weights serve its gradient alone, so the binarised ones stand in.
      frozen.inputs.push_back(
          keep(node.inputs[std::cmp_equal(i, node.op->binarized_input) && i > 0 ? i + 1 : i]));
    }
    if (frozen.is_input()) inputs_[node.name] = std::ssize(result.nodes);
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
    result.nodes.push_back(std::move(node));
    return std::ssize(result.nodes) - 1;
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

FrozenPolicy freeze(const TrainedRun& run, const Model& model, std::int64_t rows, bool tempered) {
  require_true_portable_forms(model);
  const auto frozen = [&](bool value) {
    const ActingMode mode{
        .greedy = true, .value = value, .distribution = true, .tempered = tempered};
    return std::move(Freezer(run, model, rows, mode).result);
  };
  FrozenPolicy plain = frozen(false);
  try {
    if (FrozenPolicy whole = frozen(true); whole.fields.size() == plain.fields.size()) return whole;
  } catch (const ConfigError&) {  // a critic that cannot be exported must not hold the policy back
  }
  return plain;
}

}  // namespace troupe

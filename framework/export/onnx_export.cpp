#include "onnx_export.h"

#include <algorithm>

#include "action_outputs.h"
#include "batch_policy.h"
#include "freezing.h"
#include "onnx_model.h"

namespace troupe {
namespace {

/// All that lasts from step to step lies side by side in one f32 state, which is zero at an
/// episode's start: the memories, each field's earlier frames, and a 1 once the episode has begun.
class OnnxExport {
 public:
  OnnxExport(const TrainedRun& run, bool sample)
      : env_(run.experiment->model.env),
        ops_(*run.experiment->model.ops),
        policy_(freeze(run, run.experiment->model, kBatch, sample)),
        names_(policy_.nodes.size()) {
    add_inputs();
    for (std::size_t id = 0; id < names_.size(); ++id) {
      if (!policy_.nodes[id].is_input()) names_[id] = translate(policy_.nodes[id]);
    }
    add_outputs();
    file = model_.finish({{"env", env_.id},
                          {"agent", run.experiment->agent_type},
                          {"steps", std::to_string(run.checkpoint.steps)}});
  }

  std::string file;

 private:
  using Name = OnnxModel::Name;
  using Type = OnnxModel::Type;
  static constexpr std::int64_t kBatch = OnnxModel::kBatch, kUnused = FrozenPolicy::kUnused;

  std::int64_t width_of(const FrozenPolicy::Memory& memory) const {
    return policy_.nodes[memory.before].type.size() / kBatch;
  }
  std::int64_t history_of(const FrozenPolicy::Field& field) const {
    return field.frame.size() * (policy_.frames - 1);
  }
  Name take_state(std::int64_t size) {
    return model_.slice("state_in", 1, std::exchange(state_taken_, state_taken_ + size), size);
  }

  void add_inputs() {
    for (const Field& field : env_.fields) {
      if (std::ranges::count(policy_.fields, field.label(), &FrozenPolicy::Field::name) == 0)
        continue;
      const TensorType& type = field.space.type();
      const bool counts = field.space.kind() != Space::Kind::box && type.dtype == DType::i32;
      inputs_[field.label()] =
          model_.input(field.label(), counts ? Type::i64 : OnnxModel::stored_type(type.dtype),
                       type.shape, OnnxModel::type_of(type.dtype));
    }
    if (policy_.mask != kUnused)
      names_[policy_.mask] =
          model_.input("action_mask", Type::boolean, {env_.mask_size}, Type::f32);
    if (policy_.sampled_action != kUnused) {
      names_[policy_.temperature] = model_.input(kTemperatureInput, Type::f32, {}, Type::f32);
      names_[policy_.noise] =
          model_.input(kNoiseInput, Type::f32, env_.action_type().shape, Type::f32);
    }

    for (const auto& memory : policy_.memories) state_size_ += width_of(memory);
    for (const auto& field : policy_.fields) state_size_ += history_of(field);
    if (state_size_ > 0 || policy_.first != kUnused) {
      started_ = model_.slice(model_.input("state_in", Type::f32, {state_size_ + 1}, Type::f32), 1,
                              state_size_, 1);
      ++state_size_;
    }
    for (const auto& memory : policy_.memories)
      names_[memory.before] = take_state(width_of(memory));
    for (const auto& field : policy_.fields) {
      const TensorType& type = policy_.nodes[field.node].type;
      const Name frames =
          policy_.frames == 1 ? inputs_.at(field.name) : model_.reshape(stack(field), type.shape);
      names_[field.node] = model_.cast(frames, OnnxModel::type_of(type.dtype));
    }
    if (policy_.first == kUnused) return;
    names_[policy_.first] = model_.reshape(model_.node("Sub", {one(), started_}), {kBatch});
  }

  Name one() { return model_.scalar(DType::f32, 1); }

  /// Gives f32 [batch, elements, frames]. The first frame of an episode fills it.
  Name stack(const FrozenPolicy::Field& field) {
    const std::int64_t size = field.frame.size(), earlier = policy_.frames - 1;
    const Name frame =
        model_.reshape(model_.cast(inputs_.at(field.name), Type::f32), {kBatch, size, 1});
    const Name kept = model_.reshape(take_state(size * earlier), {kBatch, size, earlier});
    const Name started = model_.reshape(started_, {kBatch, 1, 1});
    Name all = model_.concat({model_.where(started, DType::f32, kept, frame), frame}, 2);
    histories_.push_back(
        model_.reshape(model_.slice(all, 2, 1, earlier), {kBatch, size * earlier}));
    return all;
  }

  Name translate(const FrozenPolicy::Node& node) {
    const TensorType& type = node.type;
    if (node.op.empty() && node.data.size() < type.bytes()) {
      return model_.expand(model_.constant({type.dtype, {}}, node.data), type.shape);
    }
    if (node.op.empty()) {
      if (std::ranges::none_of(type.shape, OnnxModel::has_batch))
        return model_.constant(type, node.data);
      throw ConfigError("a constant that differs between the rows of a batch has no ONNX form");
    }
    Call call{.attributes = node.attributes, .output = type};
    std::vector<Name> inputs;
    for (const std::int64_t input : node.inputs) {
      call.inputs.push_back(policy_.nodes[input].type);
      inputs.push_back(names_[input]);
    }
    const auto& form = ops_.at(node.op).onnx;
    if (!form) throw ConfigError("op " + node.op + " has no ONNX form");
    return form({model_, node.op, call, inputs});
  }

  void add_outputs() {
    const Shape& action_shape = env_.spec().action.type().shape;
    model_.output(
        "action",
        names_[policy_.sampled_action != kUnused ? policy_.sampled_action : policy_.action],
        env_.is_continuous() ? Type::f32 : Type::i64, action_shape);
    if (policy_.outputs[0] != kUnused)
      model_.output("value", names_[policy_.outputs[0]], Type::f32, {});
    if (state_size_ > 0) add_state_output();
    for (std::size_t i = 1; i < kPolicyOutputs.size(); ++i) {
      const std::int64_t node = policy_.outputs[i];
      if (node == kUnused) continue;
      model_.output(kPolicyOutputs.at(i), names_[node], Type::f32,
                    env_.is_continuous() ? action_shape : Shape{policy_.nodes[node].type.shape[1]});
    }
  }

  void add_state_output() {
    std::vector<Name> parts;
    for (const auto& memory : policy_.memories) parts.push_back(names_[memory.after]);
    parts.insert(parts.end(), histories_.begin(), histories_.end());
    parts.push_back(model_.expand(one(), {kBatch, 1}));
    model_.output("state_out", model_.concat(parts, 1), Type::f32, {state_size_});
  }

  const EnvSetup& env_;
  const OpRegistry& ops_;
  FrozenPolicy policy_;
  OnnxModel model_;
  std::map<std::string, Name> inputs_;  ///< By the label of a field.
  std::vector<Name> names_;             ///< For each node.
  std::int64_t state_size_ = 0, state_taken_ = 0;
  Name started_;
  std::vector<Name> histories_;
};

}  // namespace

std::string onnx_file(const TrainedRun& run, bool sample) {
  if (sample) require_distribution(*run.experiment);
  return std::move(OnnxExport(run, sample).file);
}

}  // namespace troupe

// Feeds a frozen graph, and keeps its frames and recurrent state.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "builtin_ops.h"
#include "frame_stack.h"
#include "frozen_graph.h"

namespace troupe {

/// A function that can fail returns null or a message, as those of troupe/policy.h do.
class RunningPolicy {
 public:
  explicit RunningPolicy(FrozenPolicy frozen) : graph_(frozen.nodes), frames_(frozen.frames) {
    const auto type_of = [&](std::int64_t node) {
      require(node >= 0 && node < std::ssize(frozen.nodes), "it names a node that it lacks");
      return frozen.nodes[node].type;
    };
    const auto input = [&](std::int64_t node, DType dtype, std::int64_t size) -> std::byte* {
      if (node == FrozenPolicy::kUnused) return nullptr;
      require(type_of(node).dtype == dtype && type_of(node).size() == size &&
                  frozen.nodes[node].is_input(),
              "an input has the wrong type");
      return graph_.address(node);
    };
    require(frames_ >= 1 && frames_ <= 1024, "it stacks too few or too many frames");
    for (FrozenPolicy::Field& field : frozen.fields) {
      const std::int64_t size = field.frame.size();
      require(size <= 1 << 28, "an observation is too large");
      require(field.low.size() == field.high.size() &&
                  (field.low.size() == 1 || std::ssize(field.low) == size),
              "the bounds do not fit an observation");
      observation_size += size;
      std::byte* stack = input(field.node, field.frame.dtype, size * frames_);
      leaves_.push_back({std::move(field), size, stack});
    }
    for (const auto& [before, after] : frozen.memories) {
      require(type_of(before) == type_of(after), "a recurrent state changes its type");
      memories_.push_back({input(before, DType::f32, type_of(before).size()), graph_.address(after),
                           std::vector<std::byte>(type_of(before).bytes())});
    }
    counts_ = frozen.action_counts;
    require(std::ranges::all_of(counts_, [](auto count) { return count > 0 && count < 1 << 30; }),
            "an action has too few or too many choices");
    mask_size = std::reduce(counts_.begin(), counts_.end());
    mask_ = input(frozen.mask, DType::u8, static_cast<std::int64_t>(mask_size));
    first_ = reinterpret_cast<float*>(input(frozen.first, DType::f32, 1));
    require(type_of(frozen.action).dtype == (counts_.empty() ? DType::f32 : DType::i32),
            "the action has the wrong type");
    action_size = type_of(frozen.action).size();
    action_ = frozen.action;
    greedy_end_ = action_ + 1;
    for (const auto& memory : frozen.memories)
      greedy_end_ = std::max(greedy_end_, memory.after + 1);

    temperature_input_ = reinterpret_cast<float*>(input(frozen.temperature, DType::f32, 1));
    noise_ = reinterpret_cast<float*>(
        input(frozen.noise, DType::f32, static_cast<std::int64_t>(action_size)));
    sampled_action_ = frozen.sampled_action;
    require(sampled_action_ == FrozenPolicy::kUnused ||
                (noise_ != nullptr && type_of(sampled_action_) == type_of(action_)),
            "the sampled action has the wrong type");
    for (const std::int64_t node : frozen.outputs) {
      const bool is_there = node != FrozenPolicy::kUnused;
      require(!is_there || type_of(node).dtype == DType::f32, "an output has the wrong type");
      outputs_.emplace_back(node, is_there ? type_of(node).size() : 0);
    }

    const auto watch = [&](std::int64_t node) {
      if (type_of(node).dtype != DType::f32) return;
      results_.emplace_back(reinterpret_cast<const float*>(graph_.address(node)),
                            type_of(node).size());
    };
    for (const FrozenPolicy::Node& node : std::span(frozen.nodes).first(greedy_end_)) {
      if (node.op == "argmax") watch(node.inputs[0]);
    }
    for (const FrozenPolicy::Memory& memory : frozen.memories) watch(memory.after);
    watch(frozen.action);
  }

  void reset() { started_ = false; }
  void seed(std::uint64_t seed) { random_ = Random(seed); }

  const char* set_temperature(float temperature) {
    if (!(temperature >= 0 && temperature <= kHighestTemperature))
      return "the temperature must be from 0 to 1000000";
    if (temperature > 0 && sampled_action_ == FrozenPolicy::kUnused)
      return "this policy cannot sample: its file is of version 1, or its agent has no "
             "distribution";
    temperature_ = temperature;
    return nullptr;
  }

  std::size_t output_size(std::size_t which) const {
    return which < outputs_.size() ? outputs_[which].second : 0;
  }

  const char* output(std::size_t which, std::span<float> values) {
    if (output_size(which) == 0) return "this policy does not have that output";
    if (values.size() != output_size(which))
      return "size is not what troupe_policy_output_size gives";
    if (!started_) return "troupe_policy_act has not been called in this episode";
    std::copy_n(reinterpret_cast<const float*>(computed(outputs_[which].first)), values.size(),
                values.begin());
    return std::ranges::all_of(values, [](float x) { return std::isfinite(x); })
               ? nullptr
               : "the network's result is not finite";
  }

  const char* act(const float* observation, const std::uint8_t* mask, float* action) {
    if (const char* fault = observation_fault(observation)) return fault;
    if (mask != nullptr && !allows_a_choice(mask)) return "the mask allows no choice";
    feed(observation, mask);
    graph_.run(0, computed_end_ = greedy_end_);
    started_ = results_are_sound();
    if (!started_)
      return "the network's result is not finite, so its memory of the episode has been cleared";
    for (Memory& memory : memories_)
      std::memcpy(memory.kept.data(), memory.after, memory.kept.size());
    if (temperature_ > 0) draw_noise(random_, counts_.empty(), {noise_, action_size});
    const std::byte* chosen = computed(temperature_ > 0 ? sampled_action_ : action_);
    if (!counts_.empty()) {
      const auto* choices = reinterpret_cast<const std::int32_t*>(chosen);
      std::transform(choices, choices + action_size, action,
                     [](auto x) { return static_cast<float>(x); });
      return nullptr;
    }
    std::copy_n(reinterpret_cast<const float*>(chosen), action_size, action);
    return nullptr;
  }

  std::size_t observation_size = 0, mask_size = 0, action_size = 0;

 private:
  struct Leaf {
    FrozenPolicy::Field field;
    std::int64_t size;
    std::byte* stack;  ///< Null if the policy ignores it.
  };
  struct Memory {
    std::byte* before;
    const std::byte* after;
    std::vector<std::byte> kept;  ///< Since `after` can be a view of another's `before`.
  };

  const std::byte* computed(std::int64_t node) {
    if (node >= computed_end_) graph_.run(std::exchange(computed_end_, node + 1), node + 1);
    return graph_.address(node);
  }

  const char* observation_fault(const float* values) const {
    for (const auto& [field, size, stack] : leaves_) {
      const std::int64_t step = field.low.size() == 1 ? 0 : 1;
      const bool whole = !is_real(field.frame.dtype);
      for (std::int64_t i = 0; i < size; ++i) {
        const float x = *values++;
        if (!(x >= field.low[i * step] && x <= field.high[i * step])) {
          return std::isfinite(x) ? "an element of the observation lies outside its space"
                                  : "an element of the observation is not finite";
        }
        if (whole && x != std::trunc(x))
          return "an element of the observation must be a whole number";
      }
    }
    return nullptr;
  }

  /// A choice that a mask forbids may have the lowest score of all.
  bool results_are_sound() const {
    const float least = counts_.empty() ? std::numeric_limits<float>::lowest() : -INFINITY;
    return std::ranges::all_of(results_, [&](std::span<const float> values) {
      return std::ranges::all_of(values, [&](float x) { return x >= least && x < INFINITY; });
    });
  }

  bool allows_a_choice(const std::uint8_t* mask) const {
    return std::ranges::all_of(counts_, [&](std::int64_t count) {
      const std::uint8_t* part = std::exchange(mask, mask + count);
      return std::count(part, mask, 0) < count;
    });
  }

  void feed(const float* values, const std::uint8_t* mask) {
    for (const Leaf& leaf : leaves_) {
      const std::span frame(std::exchange(values, values + leaf.size), leaf.size);
      if (leaf.stack == nullptr) continue;
      with_type(leaf.field.frame.dtype, [&]<class T>(T) {
        push_onto_stack(frame, reinterpret_cast<T*>(leaf.stack), frames_, !started_);
      });
    }
    for (std::size_t i = 0; mask_ != nullptr && i < mask_size; ++i) {
      mask_[i] = mask == nullptr || mask[i] != 0 ? std::byte{1} : std::byte{0};
    }
    if (temperature_input_ != nullptr) *temperature_input_ = temperature_ > 0 ? temperature_ : 1;
    if (first_ != nullptr) *first_ = started_ ? 0 : 1;
    for (Memory& memory : memories_) {
      if (!started_) std::ranges::fill(memory.kept, std::byte{0});
      std::ranges::copy(memory.kept, memory.before);
    }
  }

  FrozenGraph graph_;
  std::int64_t frames_;
  std::vector<Leaf> leaves_;
  std::vector<Memory> memories_;
  std::vector<std::span<const float>> results_;  ///< The scores, next states and real actions.
  std::vector<std::int64_t> counts_;
  std::byte* mask_ = nullptr;
  float* first_ = nullptr;
  float *temperature_input_ = nullptr, *noise_ = nullptr;
  std::int64_t action_ = 0, sampled_action_ = 0;
  std::vector<std::pair<std::int64_t, std::size_t>> outputs_;  ///< Each one's node and size.
  /// The nodes before these are computed at every step, and have been at this one.
  std::int64_t greedy_end_ = 0, computed_end_ = 0;
  float temperature_ = 0;
  Random random_{0};
  bool started_ = false;
};

}  // namespace troupe

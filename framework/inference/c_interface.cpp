// The C interface: feeds a frozen graph, and keeps its frames and recurrent state.
#include "troupe/policy.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <memory>
#include <numeric>

#include "builtin_ops.h"
#include "frame_stack.h"
#include "frozen_graph.h"

using troupe::DType;
using troupe::FrozenPolicy;
using troupe::require;

struct TroupePolicy {
 public:
  explicit TroupePolicy(FrozenPolicy frozen) : graph_(frozen.nodes), frames_(frozen.frames) {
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
    action_ = graph_.address(frozen.action);

    const auto watch = [&](std::int64_t node) {
      if (type_of(node).dtype != DType::f32) return;
      results_.emplace_back(reinterpret_cast<const float*>(graph_.address(node)),
                            type_of(node).size());
    };
    for (const FrozenPolicy::Node& node : frozen.nodes) {
      if (node.op == "argmax") watch(node.inputs[0]);
    }
    for (const FrozenPolicy::Memory& memory : frozen.memories) watch(memory.after);
    watch(frozen.action);
  }

  void reset() { started_ = false; }

  const char* act(const float* observation, const std::uint8_t* mask, float* action) {
    if (const char* fault = observation_fault(observation)) return fault;
    if (mask != nullptr && !allows_a_choice(mask)) return "the mask allows no choice";
    feed(observation, mask);
    graph_.run();
    started_ = results_are_sound();
    if (!started_)
      return "the network's result is not finite, so its memory of the episode has been cleared";
    for (Memory& memory : memories_)
      std::memcpy(memory.kept.data(), memory.after, memory.kept.size());
    if (!counts_.empty()) {
      const auto* choices = reinterpret_cast<const std::int32_t*>(action_);
      std::transform(choices, choices + action_size, action,
                     [](auto x) { return static_cast<float>(x); });
      return nullptr;
    }
    std::copy_n(reinterpret_cast<const float*>(action_), action_size, action);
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

  const char* observation_fault(const float* values) const {
    for (const auto& [field, size, stack] : leaves_) {
      const std::int64_t step = field.low.size() == 1 ? 0 : 1;
      const bool whole = !troupe::is_real(field.frame.dtype);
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
      troupe::with_type(leaf.field.frame.dtype, [&]<class T>(T) {
        troupe::push_onto_stack(frame, reinterpret_cast<T*>(leaf.stack), frames_, !started_);
      });
    }
    for (std::size_t i = 0; mask_ != nullptr && i < mask_size; ++i) {
      mask_[i] = mask == nullptr || mask[i] != 0 ? std::byte{1} : std::byte{0};
    }
    if (first_ != nullptr) *first_ = started_ ? 0 : 1;
    for (Memory& memory : memories_) {
      if (!started_) std::ranges::fill(memory.kept, std::byte{0});
      std::ranges::copy(memory.kept, memory.before);
    }
  }

  troupe::FrozenGraph graph_;
  std::int64_t frames_;
  std::vector<Leaf> leaves_;
  std::vector<Memory> memories_;
  std::vector<std::span<const float>> results_;  ///< The scores, next states and real actions.
  std::vector<std::int64_t> counts_;
  std::byte* mask_ = nullptr;
  float* first_ = nullptr;
  const std::byte* action_ = nullptr;
  bool started_ = false;
};

namespace {

/// Stops early at what is no policy file, since that could have no end.
std::vector<std::byte> read_file(const char* path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path, "rb"), std::fclose);
  if (!file) throw troupe::Error(std::strerror(errno));
  constexpr std::size_t kPiece = 1 << 16;
  std::vector<std::byte> bytes;
  std::size_t size = 0;
  do {
    bytes.resize(size + kPiece);
    size += std::fread(&bytes[size], 1, kPiece, file.get());
  } while (size == bytes.size() && std::memcmp(bytes.data(), troupe::kPolicySignature.data(),
                                               troupe::kPolicySignature.size()) == 0);
  if (std::ferror(file.get()) != 0) throw troupe::Error(std::strerror(errno));
  bytes.resize(size);
  return bytes;
}

template <class Source>
const char* load(const char* name, Source source, TroupePolicy** policy) {
  thread_local std::array<char, 1024> message;
  if (policy == nullptr) return "there is nowhere to put the policy";
  *policy = nullptr;
  if (name == nullptr) return "the path or the bytes are null";
  try {
    *policy = new TroupePolicy(troupe::read_policy_file(source()));
    return nullptr;
  } catch (const std::exception& error) {
    std::snprintf(message.data(), message.size(), "cannot load %s: %s", name, error.what());
    return message.data();
  }
}

}  // namespace

const char* troupe_policy_load(const char* path, TroupePolicy** policy) {
  return load(
      path, [&] { return read_file(path); }, policy);
}

const char* troupe_policy_load_bytes(const void* bytes, size_t size, TroupePolicy** policy) {
  const auto source = [&] { return std::span(static_cast<const std::byte*>(bytes), size); };
  return load(bytes == nullptr ? nullptr : "the policy", source, policy);
}

void troupe_policy_free(TroupePolicy* policy) { delete policy; }

size_t troupe_policy_observation_size(const TroupePolicy* policy) {
  return policy == nullptr ? 0 : policy->observation_size;
}
size_t troupe_policy_action_size(const TroupePolicy* policy) {
  return policy == nullptr ? 0 : policy->action_size;
}
size_t troupe_policy_mask_size(const TroupePolicy* policy) {
  return policy == nullptr ? 0 : policy->mask_size;
}

void troupe_policy_reset(TroupePolicy* policy) {
  if (policy != nullptr) policy->reset();
}

const char* troupe_policy_act(TroupePolicy* policy, const float* observation,
                              size_t observation_size, const uint8_t* mask, size_t mask_size,
                              float* action, size_t action_size) {
  if (policy == nullptr || observation == nullptr || action == nullptr) {
    return "the policy, the observation or the action is null";
  }
  if (observation_size != policy->observation_size)
    return "observation_size is not what troupe_policy_observation_size gives";
  if (action_size != policy->action_size)
    return "action_size is not what troupe_policy_action_size gives";
  if (mask != nullptr && mask_size != policy->mask_size)
    return "mask_size is not what troupe_policy_mask_size gives";
  return policy->act(observation, mask, action);
}

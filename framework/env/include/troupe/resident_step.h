// Include troupe/resident.h rather than this. What is in `detail` is compiled into a plug-in's
// kernel, and may change in any version.
#pragma once

#include <cmath>

#include "troupe/environment.h"

namespace troupe {

/// Where a resident environment writes an observation. Write all of it every time.
struct ResidentObservation {
  /// Writes all the values. A wrong count is an error, which a GPU reports as one that is not
  /// finite.
  template <class... Numbers>
  TROUPE_HOST_DEVICE void set(Numbers... numbers) const {
    if (sizeof...(numbers) == values.size()) {
      float* to = values.data();
      ((*to++ = static_cast<float>(numbers)), ...);
      return;
    }
#ifdef __CUDA_ARCH__
    values[0] = NAN;
#else
    throw Error("it set " + std::to_string(sizeof...(numbers)) +
                " values of an observation that has " + std::to_string(values.size()));
#endif
  }

  /// As in `Observation`. The spec must have `action_masks`.
  TROUPE_HOST_DEVICE std::span<std::uint8_t> action_mask() const {
#ifndef __CUDA_ARCH__
    if (mask.empty()) throw Error("it wrote an action mask, but its spec lacks action_masks");
#endif
    return mask;
  }

  std::span<float> values;
  std::span<std::uint8_t> mask;
};

/// Only the time limit can cut a resident episode short.
struct ResidentOutcome {
  double reward = 0;
  bool terminated = false;
};

namespace detail {

/// Follows the discounted return so far, whose scale the rewards are divided by.
struct Discounting {
  /// Gives the return after this step.
  constexpr double add(double& so_far, const Outcome& outcome) const {
    const double sum = gamma * so_far + outcome.reward;
    so_far = outcome.terminated || (outcome.truncated && ends_at_limit) ? 0 : sum;
    return sum;
  }

  double gamma;
  bool ends_at_limit;
};

/// What the framework keeps for each environment, beside its state.
struct ResidentCounters {
  Random random;
  double total_reward = 0, discounted_return = 0;
  std::int64_t elapsed = 0, length = 0;  ///< With and without the repeats of actions.
};

/// What happened to one environment in a rollout.
struct ResidentTally {
  enum class Fault : std::int32_t { none, action, reward, observation, mask, metric };
  /// An episode's record has these as doubles, and then its metrics.
  enum Record : std::uint8_t { kStep, kReturn, kLength, kMetrics };

  double total_return;
  std::int32_t episodes;
  Fault fault;  ///< The first.
};

/// One step of all environments. Each address is of an array on the device, by environment.
struct ResidentStep {
  static constexpr int kMostMemories = 8;

  /// What an agent sees.
  struct Seen {
    float* observation;
    std::uint8_t* mask;
    float* memories[kMostMemories];
  };

  int envs, step;
  int width, frames, action_size, mask_size, metrics, records, memories;
  int memory_widths[kMostMemories];
  std::int64_t time_limit, action_repeat;
  double reward_clip;
  Discounting discounting;
  const std::int32_t* choice_counts;  ///< One for each part of the action, for all environments.

  void* states;
  ResidentCounters* counters;
  ResidentTally* tallies;
  double* episodes;  ///< For each environment, a ring of `records` records.

  /// If both are null, it makes new environments and takes no step.
  const std::int32_t* choices;
  const float* values;
  const float* observation_before;
  float* frame;  ///< Where the rules write. Unless frames are stacked, it is `next.observation`.
  Seen next, final;
  float *first, *rewards, *terminated, *truncated;
  double* returns;
};

struct ResidentKernels {
  std::size_t state_bytes = 0;
  std::function<void(const ResidentStep&, int begin, int end)> on_cpu;
  /// As `start_gpu_threads`. It is empty unless nvcc compiled the environment.
  std::function<const char*(const ResidentStep&, void* stream)> on_gpu;
};

/// It goes by the name, so that a method with a wrong signature is an error and not ignored.
template <class Rules>
constexpr bool kHasMetrics = requires {
  &Rules::metrics;
};

template <class Rules>
TROUPE_HOST_DEVICE void fill_metrics(const Rules& rules, const typename Rules::State& state,
                                     std::span<double> values) {
  if constexpr (kHasMetrics<Rules>) rules.metrics(state, values);
}

/// Does for one environment what `EnvRunner` and a collector do on the host.
template <class Rules>
struct ResidentThread {
  using State = typename Rules::State;
  using Fault = ResidentTally::Fault;

  TROUPE_HOST_DEVICE void operator()(std::size_t env) const {
    const bool is_new = all.choices == nullptr && all.values == nullptr;
    State state = is_new ? State{} : static_cast<State*>(all.states)[env];
    ResidentCounters counters = all.counters[env];
    if (all.step == 0) all.tallies[env] = {0, 0, all.tallies[env].fault};
    const bool starts = is_new || take_step(env, state, counters);
    if (starts) start_episode(env, state, counters);
    all.first[env] = starts ? 1 : 0;
    static_cast<State*>(all.states)[env] = state;
    all.counters[env] = counters;
  }

  TROUPE_HOST_DEVICE void require(bool holds, std::size_t env, Fault fault) const {
    if (!holds && all.tallies[env].fault == Fault::none) all.tallies[env].fault = fault;
  }

  constexpr ResidentObservation shown(std::size_t env) const {
    return {{all.frame + env * all.width, static_cast<std::size_t>(all.width)},
            {all.next.mask + env * all.mask_size, static_cast<std::size_t>(all.mask_size)}};
  }

  /// Returns whether the episode has ended.
  TROUPE_HOST_DEVICE bool take_step(std::size_t env, State& state,
                                    ResidentCounters& counters) const {
    const auto parts = static_cast<std::size_t>(all.action_size);
    Action action;
    if (all.choices != nullptr) action.choices = {all.choices + env * parts, parts};
    if (all.values != nullptr) action.values = {all.values + env * parts, parts};
    for (const float value : action.values) require(std::isfinite(value), env, Fault::action);

    Outcome outcome;
    bool ends = false;
    for (std::int64_t repeat = 0; repeat < all.action_repeat && !ends; ++repeat) {
      const ResidentOutcome part = rules.step(state, action, counters.random, shown(env));
      outcome = {outcome.reward + part.reward, part.terminated,
                 ++counters.elapsed >= all.time_limit && all.time_limit > 0};
      ends = outcome.terminated || outcome.truncated;
    }
    require(std::isfinite(static_cast<float>(outcome.reward)), env, Fault::reward);
    counters.total_reward += outcome.reward;
    ++counters.length;
    if (all.reward_clip > 0 && std::abs(outcome.reward) > all.reward_clip)
      outcome.reward = std::copysign(all.reward_clip, outcome.reward);
    all.rewards[env] = static_cast<float>(outcome.reward);
    all.terminated[env] = outcome.terminated ? 1 : 0;
    all.truncated[env] = outcome.truncated ? 1 : 0;
    all.returns[env] = all.discounting.add(counters.discounted_return, outcome);

    if (!ends) accept(env, false);
    if (ends && !outcome.terminated) keep_final(env);
    if (ends) record_episode(env, state, counters);
    return ends;
  }

  TROUPE_HOST_DEVICE void start_episode(std::size_t env, State& state,
                                        ResidentCounters& counters) const {
    counters = {.random = counters.random, .discounted_return = counters.discounted_return};
    rules.reset(state, counters.random, shown(env));
    accept(env, true);
    for (int memory = 0; memory < all.memories; ++memory) {
      const int width = all.memory_widths[memory];
      for (int i = 0; i < width; ++i) all.next.memories[memory][env * width + i] = 0;
    }
  }

  TROUPE_HOST_DEVICE void accept(std::size_t env, bool first) const {
    stack_frame(env, all.next.observation, first);
    require(mask_allows_all_parts(env), env, Fault::mask);
  }

  TROUPE_HOST_DEVICE void stack_frame(std::size_t env, float* stacks, bool first) const {
    for (std::size_t i = env * all.width; i < (env + 1) * all.width; ++i) {
      const float value = all.frame[i];
      require(std::isfinite(value), env, Fault::observation);
      for (std::size_t at = i * all.frames, newest = at + all.frames - 1;
           at <= newest && stacks != all.frame; ++at)
        stacks[at] = first || at == newest ? value : all.observation_before[at + 1];
    }
  }

  constexpr bool mask_allows_all_parts(std::size_t env) const {
    const std::uint8_t* flag = shown(env).mask.data();
    for (int part = 0; part < all.action_size && all.mask_size > 0; ++part) {
      int allowed = 0;
      for (int choice = 0; choice < all.choice_counts[part]; ++choice) allowed |= *flag++;
      if (allowed == 0) return false;
    }
    return true;
  }

  TROUPE_HOST_DEVICE void keep_final(std::size_t env) const {
    stack_frame(env, all.final.observation, false);
    // Nothing is chosen there, but a value is estimated.
    const bool has_choices = mask_allows_all_parts(env);
    for (std::size_t i = env * all.mask_size; i < (env + 1) * all.mask_size; ++i)
      all.final.mask[i] = has_choices ? all.next.mask[i] : 1;
    for (int memory = 0; memory < all.memories; ++memory) {
      const std::size_t width = all.memory_widths[memory];
      for (std::size_t i = env * width; i < (env + 1) * width; ++i)
        all.final.memories[memory][i] = all.next.memories[memory][i];
    }
  }

  TROUPE_HOST_DEVICE void record_episode(std::size_t env, const State& state,
                                         const ResidentCounters& counters) const {
    ResidentTally& tally = all.tallies[env];
    double* record = all.episodes + (env * all.records + tally.episodes++ % all.records) *
                                        (ResidentTally::kMetrics + all.metrics);
    tally.total_return += counters.total_reward;
    record[ResidentTally::kStep] = all.step;
    record[ResidentTally::kReturn] = counters.total_reward;
    record[ResidentTally::kLength] = static_cast<double>(counters.length);
    if (all.metrics == 0) return;
    const std::span<double> metrics(record + ResidentTally::kMetrics, all.metrics);
    for (double& value : metrics) value = 0;
    fill_metrics(rules, state, metrics);
    for (const double value : metrics) require(!std::isinf(value), env, Fault::metric);
  }

  Rules rules;
  ResidentStep all;
};

}  // namespace detail
}  // namespace troupe

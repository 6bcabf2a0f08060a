#include "env_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace troupe {
namespace {

bool all_finite(const float* values, std::size_t size) {
  int faults = 0;  // counted without a branch, so that the loop vectorises
  for (std::size_t i = 0; i < size; ++i) faults += std::isfinite(values[i]) ? 0 : 1;
  return faults == 0;
}

}  // namespace

template <class Function>
void EnvRunner::guarded(int env, Function function) {
  const auto crash = [&](const char* cause) {
    const int culprit = group_.heartbeat->read().env - group_.first;
    group_.heartbeat->leave();
    return EnvironmentCrash(fmt::format("{} failed: {}", where(culprit), cause));
  };
  group_.heartbeat->enter(group_.first + env);
  try {
    function();
  } catch (const std::exception& error) {
    throw crash(error.what());
  } catch (...) {
    throw crash("it threw something that is not a std::exception");
  }
  group_.heartbeat->leave();
}

EnvRunner::EnvRunner(const EnvSetup& setup, const EnvGroup& group, std::span<HostTensor> seen)
    : setup_(&setup),
      group_(group),
      seen_(seen),
      counters_(group.count),
      outcomes_(group.count),
      repeat_outcomes_(group.count),
      all_(group.count),
      action_size_(setup.action_type().size()) {
  if (group_.heartbeat == nullptr) group_.heartbeat = &unwatched_;
  frames_.reserve(setup.fields.size());
  for (const Field& field : setup.fields) {
    const TensorType& type = field.space.type();
    HostTensor& target =
        setup.frame_stack == 1
            ? seen[buffers_.size()]
            : frames_.emplace_back(TensorType{type.dtype, {group.count, type.size()}});
    buffers_.push_back({type.dtype, static_cast<std::size_t>(type.size()), target.bytes.data()});
  }
  if (setup.mask_size > 0) {
    mask_ = {DType::u8, static_cast<std::size_t>(setup.mask_size),
             seen[buffers_.size()].bytes.data()};
  }
  std::iota(all_.begin(), all_.end(), 0);
  ended_ = all_;
  for (const int env : all_) counters_[env].random = group.seed.fork(group.first + env);
  guarded(0, [&] { batch_ = setup.factory.make(group.count); });
}

std::string EnvRunner::where(int env) const {
  return fmt::format("{} {} ({}) at its step {}", group_.role, group_.first + env, setup_->id,
                     counters_[env].steps);
}

Action EnvRunner::action(int env) {
  group_.heartbeat->enter(group_.first + env);
  const std::size_t offset = env * action_size_;
  if (actions_->type.dtype == DType::f32) {
    return {.values = actions_->as<float>().subspan(offset, action_size_)};
  }
  return {.choices = actions_->as<std::int32_t>().subspan(offset, action_size_)};
}

void EnvRunner::step(const HostTensor& actions) {
  if (actions.type.dtype == DType::f32 &&
      !all_finite(actions.as<float>().data(), actions.as<float>().size())) {
    throw Error("the policy gave an action that is not finite; training has diverged");
  }
  actions_ = &actions;
  stepping_ = all_;
  std::ranges::fill(outcomes_, Outcome{});
  for (Counters& counters : counters_) ++counters.steps;
  for (std::int64_t i = 0; i < setup_->action_repeat && !stepping_.empty(); ++i) step_once();
  accept_observations(all_, false);

  for (const int env : all_) {
    Outcome& outcome = outcomes_[env];
    counters_[env].total_reward += outcome.reward;
    ++counters_[env].length;
    const double limit = setup_->reward_clip;
    if (limit > 0) outcome.reward = std::clamp(outcome.reward, -limit, limit);
    if (outcome.terminated || outcome.truncated) finish_episode(env);
  }
}

void EnvRunner::step_once() {
  std::ranges::fill(repeat_outcomes_, Outcome{});
  guarded(stepping_.front(), [&] {
    batch_->send(*this);
    batch_->receive(*this);
  });
  std::erase_if(stepping_, [&](int env) {
    const Outcome& part = repeat_outcomes_[env];
    Outcome& whole = outcomes_[env];
    whole.reward += part.reward;
    if (!std::isfinite(static_cast<float>(whole.reward))) {
      throw Error(fmt::format("{}: the reward is not finite: {}", where(env), whole.reward));
    }
    whole.terminated = part.terminated;
    whole.truncated = ++counters_[env].elapsed >= setup_->time_limit && setup_->time_limit > 0;
    whole.truncated |= part.truncated;
    return whole.terminated || whole.truncated;
  });
}

void EnvRunner::finish_episode(int env) {
  Episode episode{env, counters_[env].total_reward, counters_[env].length,
                  std::vector<double>(setup_->spec().metrics.size())};
  if (!episode.metrics.empty()) guarded(env, [&] { batch_->metrics(env, episode.metrics); });
  for (std::size_t i = 0; i < episode.metrics.size(); ++i) {
    if (std::isfinite(episode.metrics[i])) continue;
    throw Error(
        fmt::format("{}: the metric {} is not finite", where(env), setup_->spec().metrics[i]));
  }
  finished_.push_back(std::move(episode));
  ended_.push_back(env);
}

std::span<const int> EnvRunner::start_episodes() {
  started_.clear();
  started_.swap(ended_);
  for (const int env : started_) {
    Counters& counters = counters_[env];
    counters = {.random = counters.random, .steps = counters.steps};
    outcomes_[env] = {};
    guarded(env, [&] { batch_->reset(env, counters.random, observation(env)); });
  }
  if (!started_.empty()) accept_observations(started_, true);
  return started_;
}

void EnvRunner::check_field(std::size_t index, std::span<const int> envs) const {
  const Field& field = setup_->fields[index];
  const Observation::Buffer& buffer = buffers_[index];
  if (field.space.kind() == Space::Kind::box && !is_real(buffer.dtype)) return;
  const std::size_t bytes = buffer.size * size_of(buffer.dtype);
  for (const int env : envs) {
    const void* value = static_cast<const std::byte*>(buffer.data) + env * bytes;
    if (buffer.dtype == DType::f32 && all_finite(static_cast<const float*>(value), buffer.size)) {
      continue;
    }
    if (const auto fault = value_fault(field.space, value, false)) {
      throw Error(fmt::format("{}: {} {}", where(env), field.label(), *fault));
    }
  }
}

void EnvRunner::accept_observations(std::span<const int> envs, bool first) {
  for (std::size_t i = 0; i < buffers_.size(); ++i) check_field(i, envs);
  for (std::size_t i = 0; i < frames_.size(); ++i) {
    const std::size_t bytes = frames_[i].bytes.size() / group_.count;
    for (const int env : envs) {
      setup_->push_frame(std::span(frames_[i].bytes).subspan(env * bytes, bytes), buffers_[i].dtype,
                         seen_[i].bytes.data() + env * bytes * setup_->frame_stack, first);
    }
  }
  if (mask_.data == nullptr) return;
  for (const int env : envs) {
    if (outcomes_[env].terminated || outcomes_[env].truncated) continue;  // nothing is chosen there
    if (const auto fault = setup_->mask_fault(observation(env).action_mask())) {
      throw Error(fmt::format("{}: action_mask {}", where(env), *fault));
    }
  }
}

void EnvRunner::save(ByteWriter& writer) {
  saved_.clear();
  ByteWriter own(saved_);
  bool complete = false;
  guarded(0, [&] { complete = batch_->save(own); });
  writer.write(counters_);
  writer.write(static_cast<std::uint8_t>(complete));
  if (complete) writer.write(saved_);
}

bool EnvRunner::load(ByteReader& reader) {
  std::uint8_t complete = 0;
  reader.read(counters_);
  reader.read(complete);
  if (std::ssize(counters_) != group_.count)
    throw Error("the saved state is of another batch size");
  if (complete == 0) return false;
  reader.read(saved_);
  ByteReader own(saved_);
  guarded(0, [&] {
    batch_->load(own);
    if (!own.at_end()) throw Error("its load read less than its save wrote");
  });
  ended_.clear();
  return true;
}

}  // namespace troupe

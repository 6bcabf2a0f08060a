#include "env_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace troupe {
namespace {

void require_sound(const Picture& picture) {
  const auto& [width, height, rgb, seconds, text] = picture;
  if (std::min(width, height) < 1 || std::max(width, height) > kLargestPictureSide) {
    throw Error(fmt::format("it drew {}x{} pixels, and the limit of a side is {}", width, height,
                            kLargestPictureSide));
  }
  if (std::ssize(rgb) != std::int64_t{3} * width * height) {
    throw Error(fmt::format("it drew {}x{} pixels with {} bytes, not 3 for each", width, height,
                            rgb.size()));
  }
  if (!(seconds > 0 && seconds <= 60)) throw Error("its picture must last over 0 and up to 60 s");
}

/// The value of the space that is nearest to zero.
void write_placeholder(const Space& space, void* value) {
  with_type(space.type().dtype, [&]<class T>(T) {
    for (std::int64_t i = 0; i < space.type().size(); ++i)
      static_cast<T*>(value)[i] = static_cast<T>(std::clamp(0.0, space.low(i), space.high(i)));
  });
}

}  // namespace

template <class Function>
void EnvRunner::guarded(int env, Function function) {
  Heartbeat& heartbeat = *group_.hooks.heartbeat;
  const auto crash = [&](const char* cause) {
    heartbeat.leave();
    return EnvironmentCrash(fmt::format("{} failed: {}", where(culprit_), cause));
  };
  culprit_ = env;
  heartbeat.enter(group_.first + std::max(env, 0));
  try {
    function();
  } catch (const LastingFault& fault) {
    throw Error(crash(fault.what()).what());
  } catch (const std::exception& error) {
    throw crash(error.what());
  } catch (...) {
    throw crash("it threw something that is not a std::exception");
  }
  heartbeat.leave();
}

EnvRunner::EnvRunner(const EnvSetup& setup, const EnvGroup& group, std::span<HostTensor> seen)
    : setup_(&setup),
      group_(group),
      waker_(group.hooks.wake),
      seen_(seen),
      counters_(group.count),
      outcomes_(group.count),
      repeat_outcomes_(group.count),
      all_(group.count),
      action_size_(setup.action_type().size()) {
  if (group_.hooks.heartbeat == nullptr) group_.hooks.heartbeat = &unwatched_;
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
}

void EnvRunner::make_batch() {
  guarded(kWholeBatch, [&] {
    batch_ = setup_->start_process
                 ? setup_->start_process({group_.count, group_.first_index,
                                          group_.seed.fork(group_.first).fork(0).bits(),
                                          group_.hooks.keeps_thread || !group_.hooks.wake})
                 : setup_->factory.make(group_.count);
    for (const int env : all_) batch_->take_place(env, group_.first_place + env, group_.places);
  });
}

Picture EnvRunner::render() {
  Picture picture;
  guarded(0, [&] {
    picture = batch_->render(0);
    if (!picture.rgb.empty()) require_sound(picture);
  });
  return picture;
}

void EnvRunner::restart() {
  // Another process has its own limit on the time to close.
  setup_->in_process ? guarded(kWholeBatch, [&] { batch_.reset(); }) : batch_.reset();
  waiting_ = false;
  ended_ = all_;
}

std::string EnvRunner::where(int env) const {
  if (env == kWholeBatch && group_.count > 1) {
    return fmt::format("{}s {} to {} ({}) at their step {}", group_.role, group_.first,
                       group_.first + group_.count - 1, setup_->id, counters_[0].steps);
  }
  env = std::max(env, 0);
  return fmt::format("{} {} ({}) at its step {}", group_.role, group_.first + env, setup_->id,
                     counters_[env].steps);
}

Observation EnvRunner::observation(int env) {
  culprit_ = env;
  group_.hooks.heartbeat->enter(group_.first + env);
  return {buffers_, mask_, env};
}

Action EnvRunner::action(int env) {
  const std::size_t offset = env * action_size_;
  if (actions_->type.dtype == DType::f32) {
    return {.values = actions_->as<float>().subspan(offset, action_size_)};
  }
  return {.choices = actions_->as<std::int32_t>().subspan(offset, action_size_)};
}

/// Starts a reset or a step of the environments at work, unless one is under way.
bool EnvRunner::exchange(void (EnvBatch::*start)(BatchStep&)) {
  do {
    guarded(kWholeBatch, [&] {
      if (!waiting_) {
        std::ranges::fill(repeat_outcomes_, Outcome{});
        (*batch_.*start)(*this);
      }
      waiting_ = !batch_->receive(*this);
    });
  } while (waiting_ && waker_.wait());
  return !waiting_;
}

bool EnvRunner::step(const HostTensor& actions) {
  if (!waiting_) {
    if (actions.type.dtype == DType::f32 && !all_finite(actions.as<float>())) {
      throw Divergence("the policy gave an action that is not finite; training has diverged");
    }
    actions_ = &actions;
    at_work_ = all_;
    repeats_ = 0;
    std::ranges::fill(outcomes_, Outcome{});
    for (Counters& counters : counters_) ++counters.steps;
  }
  for (; repeats_ < setup_->action_repeat && !at_work_.empty(); ++repeats_) {
    if (!exchange(&EnvBatch::send)) return false;
    add_outcomes();
  }
  accept_observations(all_, false);

  for (const int env : all_) {
    Outcome& outcome = outcomes_[env];
    counters_[env].total_reward += outcome.reward;
    ++counters_[env].length;
    const double limit = setup_->reward_clip;
    if (limit > 0) outcome.reward = std::clamp(outcome.reward, -limit, limit);
    if (outcome.terminated || outcome.truncated) finish_episode(env);
  }
  return true;
}

void EnvRunner::add_outcomes() {
  std::erase_if(at_work_, [&](int env) {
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
    if (!std::isinf(episode.metrics[i])) continue;
    throw Error(
        fmt::format("{}: the metric {} is not finite", where(env), setup_->spec().metrics[i]));
  }
  finished_.push_back(std::move(episode));
  ended_.push_back(env);
}

bool EnvRunner::start_episodes() {
  if (!waiting_) {
    at_work_.clear();
    at_work_.swap(ended_);
    if (at_work_.empty()) return true;
    if (!batch_) make_batch();
    for (const int env : at_work_) {
      counters_[env] = {.random = counters_[env].random, .steps = counters_[env].steps};
      outcomes_[env] = {};
    }
  }
  if (!exchange(&EnvBatch::reset)) return false;
  accept_observations(at_work_, true);
  return true;
}

void EnvRunner::check_field(std::size_t index, std::span<const int> envs) const {
  const Field& field = setup_->fields[index];
  const Observation::Buffer& buffer = buffers_[index];
  if (field.space.kind() == Space::Kind::box && !is_real(buffer.dtype)) return;
  const bool whole_batch = buffer.dtype == DType::f32 && envs.size() == all_.size();
  if (whole_batch &&
      all_finite({static_cast<const float*>(buffer.data), envs.size() * buffer.size})) {
    return;
  }
  const std::size_t bytes = buffer.size * size_of(buffer.dtype);
  for (const int env : envs) {
    void* value = static_cast<std::byte*>(buffer.data) + env * bytes;
    if (buffer.dtype == DType::f32 &&
        all_finite({static_cast<const float*>(value), static_cast<std::size_t>(buffer.size)})) {
      continue;
    }
    const auto fault = value_fault(field.space, value, false);
    if (!fault) continue;
    if (!outcomes_[env].terminated)
      throw Error(fmt::format("{}: {} {}", where(env), field.label(), *fault));
    write_placeholder(field.space, value);  // nothing is learned from what follows a real ending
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
    const std::span<std::uint8_t> mask = Observation(buffers_, mask_, env).action_mask();
    const auto fault = outcomes_[env].terminated ? std::nullopt : setup_->mask_fault(mask);
    if (!fault) continue;
    if (!outcomes_[env].truncated)
      throw Error(fmt::format("{}: action_mask {}", where(env), *fault));
    std::ranges::fill(mask, 1);  // nothing is chosen there, but a value is estimated
  }
}

void EnvRunner::save(ByteWriter& writer) {
  saved_.clear();
  ByteWriter own(saved_);
  bool complete = false;
  guarded(kWholeBatch, [&] { complete = batch_->save(own); });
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
  batch_.reset();  // first, so that there are never more instances than the group has
  make_batch();
  guarded(kWholeBatch, [&] {
    batch_->load(own);
    if (!own.at_end()) throw Error("its load read less than its save wrote");
  });
  ended_.clear();
  return true;
}

}  // namespace troupe

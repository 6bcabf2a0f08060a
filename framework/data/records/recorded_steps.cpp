#include "recorded_steps.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace troupe {
namespace {

constexpr const char* kVersionFeature = "troupe_format";
constexpr std::int64_t kRecordVersion = 1;

/// Such as "observation/image" for the column "observation.image".
std::string feature_name(std::string column) {
  std::ranges::replace(column, '.', '/');
  return column;
}

void append_columns(std::span<const HostTensor> columns, std::vector<std::byte>& rows) {
  for (const HostTensor& column : columns)
    rows.insert(rows.end(), column.bytes.begin(), column.bytes.end());
}

}  // namespace

Columns StepReader::row_columns(const EnvSetup& env, bool with_rewards) {
  Columns columns = observed_columns(env);
  columns.push_back({"action", env.action_type()});
  if (!with_rewards) return columns;
  columns.insert(columns.end(),
                 {{"first"}, {"reward"}, {"terminated"}, {"return", {DType::f64, {}}}});
  std::ranges::copy(observed_columns(env), std::back_inserter(columns));
  return columns;
}

void unpack_steps(const EnvSetup& env, std::span<const std::byte> rows, Rollout& rollout,
                  HostTensor* returns) {
  const std::size_t observed = env.fields.size() + (env.mask_size > 0 ? 1 : 0);
  const std::byte* next = rows.data();
  const auto take = [&](HostTensor& column, std::int64_t row) {
    const std::size_t bytes = column.bytes.size() / column.type.shape[0];
    std::memcpy(&column.bytes[row * bytes], std::exchange(next, next + bytes), bytes);
  };
  for (std::int64_t row = 0; row < rollout.envs; ++row) {
    for (std::size_t i = 0; i < observed; ++i) take(rollout.seen[i], row);
    take(rollout.acted[Rollout::kAction], row);
    if (returns == nullptr) continue;
    for (HostTensor* column : {&rollout.seen[observed], &rollout.acted[Rollout::kReward],
                               &rollout.acted[Rollout::kTerminated], returns})
      take(*column, row);
    for (std::size_t i = 0; i < observed; ++i) take(rollout.seen[i], rollout.envs + row);
  }
}

FeatureNames our_feature_names(const EnvSetup& env, bool with_rewards) {
  FeatureNames names{{"is_first", "is_first"}, {"is_last", "is_last"}};
  for (const Column& column : StepReader::row_columns(env))
    names[feature_name(column.name)] = feature_name(column.name);
  if (with_rewards)
    names.insert({{"reward", "reward"}, {"discount", "discount"}, {"is_terminal", "is_terminal"}});
  return names;
}

std::string encode_step(const EnvSetup& env, const RecordedStep& step) {
  ExampleBuilder example;
  for (std::size_t i = 0; i < env.fields.size(); ++i) {
    HostTensor frame(env.fields[i].space.type());
    const std::size_t width = size_of(frame.type.dtype);
    for (std::size_t at = 0; at < frame.bytes.size(); at += width) {
      std::memcpy(&frame.bytes[at], &step.seen[i].bytes[(at + width) * env.frame_stack - width],
                  width);
    }
    example.add(feature_name(env.fields[i].label()), frame.type, frame.bytes.data());
  }
  if (env.mask_size > 0) {
    const HostTensor mask = HostTensor::from_values({DType::i64, {env.mask_size}},
                                                    step.seen[env.fields.size()].values());
    example.add("action_mask", mask.type, mask.bytes.data());
  }
  const HostTensor action = step.action != nullptr ? *step.action : HostTensor(env.action_type());
  example.add("action", action.type, action.bytes.data());
  example.add("reward", step.reward);
  example.add("discount", step.ends_task || step.is_terminal ? 0.0F : 1.0F);
  example.add("is_first", std::int64_t{step.is_first});
  example.add("is_last", std::int64_t{step.action == nullptr});
  example.add("is_terminal", std::int64_t{step.is_terminal});
  example.add(kVersionFeature, kRecordVersion);
  return example.finish();
}

StepReader::StepReader(const std::string& path, const EnvSetup& env, const FeatureNames& names,
                       RewardReading rewards)
    : env_(&env),
      records_(path),
      is_first_(names.at("is_first")),
      is_last_(names.at("is_last")),
      rewards_(rewards),
      row_(make_table(row_columns(env), 1)),
      action_type_(env.action_type()),
      mask_space_(Space::multi_binary({std::max<std::int64_t>(env.mask_size, 1)})) {
  for (const Column& column : row_columns(env))
    names_.push_back(names.at(feature_name(column.name)));
  for (const Field& field : env.fields) frames_.emplace_back(field.space.type());
  if (rewards)
    std::tie(reward_, discount_, is_terminal_) =
        std::tie(names.at("reward"), names.at("discount"), names.at("is_terminal"));
}

std::size_t StepReader::read(std::size_t count, std::vector<std::byte>& rows) {
  std::size_t done = 0;
  while (done < count) {
    const std::optional<std::string_view> record = records_.next();
    if (!record) return done + (finish_pending(false, rows) ? 1 : 0);
    try {
      done += decode(*record, rows) ? 1 : 0;
    } catch (const Error& error) {
      records_.fail(error.what());
    }
  }
  return done;
}

std::int64_t StepReader::integer(const std::string& name, std::int64_t if_absent) const {
  static const TensorType kScalar{DType::i64, {}};
  std::int64_t value = if_absent;
  if (example_.has(name)) example_.read(name, kScalar, &value);
  return value;
}

void StepReader::read_checked(const std::string& name, const Space& space, HostTensor& to) const {
  example_.read(name, space.type(), to.bytes.data());
  if (const auto fault = value_fault(space, to.bytes.data(), false)) {
    throw Error(fmt::format("its feature \"{}\" {}", name, *fault));
  }
}

bool StepReader::decode(std::string_view record, std::vector<std::byte>& rows) {
  static const std::string kVersionName = kVersionFeature;
  example_.parse(record);
  if (const std::int64_t version = integer(kVersionName, 0); version > kRecordVersion) {
    throw Error(fmt::format("it has format version {}, but this Troupe reads up to {}", version,
                            kRecordVersion));
  }
  // Both flags may be absent, unless they were named in the config or frames are stacked.
  for (const auto& [name, ours] : {std::pair(&is_first_, "is_first"), {&is_last_, "is_last"}}) {
    if (*name != ours && !example_.has(*name)) example_.read(*name, {}, nullptr);
  }
  if ((env_->frame_stack > 1 || rewards_) && !example_.has(is_first_) && !example_.has(is_last_)) {
    throw Error(fmt::format("it has neither is_first nor is_last, so {} cannot tell episodes apart",
                            rewards_ ? "the agent" : "env.frame_stack"));
  }
  const bool is_last = integer(is_last_, 0) != 0;
  const bool first = std::exchange(starts_episode_, is_last) || integer(is_first_, 0) != 0;
  if (rewards_) return take_transition(first, is_last, rows);
  if (is_last) return false;
  read_observation(first);
  read_action();
  append_columns(row_, rows);
  return true;
}

bool StepReader::take_transition(bool first, bool is_last, std::vector<std::byte>& rows) {
  const bool ends_task = is_last && !first && (pending_.terminal |= integer(is_terminal_, 0) != 0);
  // What follows a real ending may be anything.
  try {
    read_observation(first);
  } catch (const Error&) {
    if (!ends_task) throw;
    return finish_pending(false, rows);
  }
  const bool finished = finish_pending(!first, rows);
  if (is_last) return finished;
  read_action();
  append_columns(row_, pending_.row);
  float discount = 1;
  if (example_.has(discount_) || discount_ != "discount") example_.read(discount_, {}, &discount);
  example_.read(reward_, {}, &pending_.reward);
  if (!std::isfinite(pending_.reward))
    throw Error(fmt::format("its feature \"{}\" is not finite", reward_));
  pending_.first = first;
  pending_.terminal = discount == 0;
  return finished;
}

/// Without a next observation, only a terminal step can be learned from.
bool StepReader::finish_pending(bool has_next, std::vector<std::byte>& rows) {
  const bool is_whole = !pending_.row.empty() && (has_next || pending_.terminal);
  if (is_whole) {
    const double limit =
        env_->reward_clip > 0 ? env_->reward_clip : std::numeric_limits<double>::infinity();
    const Outcome outcome{std::clamp<double>(pending_.reward, -limit, limit), pending_.terminal};
    if (pending_.first && rewards_.value().ends_at_limit) return_ = 0;
    rows.insert(rows.end(), pending_.row.begin(), pending_.row.end());
    ByteWriter writer(rows);
    for (const double value :
         {pending_.first ? 1.0 : 0, outcome.reward, outcome.terminated ? 1.0 : 0})
      writer.write(static_cast<float>(value));
    writer.write(rewards_.value().add(return_, outcome));
    if (has_next) {
      append_columns(std::span(row_).first(row_.size() - 1), rows);
    } else {
      rows.insert(rows.end(), pending_.row.begin(),
                  pending_.row.end() - std::ssize(row_.back().bytes));
    }
  }
  pending_.row.clear();
  return is_whole;
}

void StepReader::read_observation(bool first) {
  for (std::size_t i = 0; i < frames_.size(); ++i) {
    read_checked(names_[i], env_->fields[i].space, frames_[i]);
    env_->push_frame(frames_[i].bytes, frames_[i].type.dtype, row_[i].bytes.data(), first);
  }
  if (env_->mask_size > 0) read_checked(names_[frames_.size()], mask_space_, row_[frames_.size()]);
}

void StepReader::read_action() {
  const Space& space = env_->spec().action;
  HostTensor& action = row_.back();
  example_.read(names_.back(), action_type_, action.bytes.data());
  const auto refuse = [&](std::size_t part, double value, const std::string& reason) {
    throw Error(fmt::format("element {} of its feature \"{}\" is {}, which {}", part, names_.back(),
                            value, reason));
  };
  if (env_->is_continuous()) {
    const std::span<float> values = action.as<float>();
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(values[i])) refuse(i, values[i], "is not finite");
      const ActionScale scale(space, static_cast<std::int64_t>(i));
      double scaled = scale.radius > 0 ? (values[i] - scale.center) / scale.radius : 0;
      if (scale.bounded) {
        // Some programs record an action before they clip it, but not one this far out.
        if (std::abs(scaled) > 10)
          refuse(i, values[i], fmt::format("is far outside {} to {}", space.low(i), space.high(i)));
        scaled = std::clamp(scaled, -1.0, 1.0);
      }
      values[i] = static_cast<float>(scaled);
    }
    return;
  }
  const std::span<std::int32_t> choices = action.as<std::int32_t>();
  std::size_t mask_offset = 0;
  for (std::size_t i = 0; i < choices.size(); mask_offset += env_->action_counts[i++]) {
    const std::int32_t given = choices[i];
    if (given < space.low(i) || given > space.high(i))
      refuse(i, given, "is outside " + to_string(space));
    choices[i] = static_cast<std::int32_t>(given - space.low(i));
    if (env_->mask_size > 0 &&
        row_[frames_.size()].as<std::uint8_t>()[mask_offset + choices[i]] == 0) {
      refuse(i, given, "its action mask forbids");
    }
  }
}

}  // namespace troupe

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

}  // namespace

Columns StepReader::row_columns(const EnvSetup& env) {
  Columns columns = observed_columns(env);
  columns.push_back({"action", env.action_type()});
  return columns;
}

FeatureNames our_feature_names(const EnvSetup& env) {
  FeatureNames names{{"is_first", "is_first"}, {"is_last", "is_last"}};
  for (const Column& column : StepReader::row_columns(env))
    names[feature_name(column.name)] = feature_name(column.name);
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

StepReader::StepReader(const std::string& path, const EnvSetup& env, const FeatureNames& names)
    : env_(&env),
      records_(path),
      is_first_(names.at("is_first")),
      is_last_(names.at("is_last")),
      row_(make_table(row_columns(env), 1)),
      action_type_(env.action_type()),
      mask_space_(Space::multi_binary({std::max<std::int64_t>(env.mask_size, 1)})) {
  for (const Column& column : row_columns(env))
    names_.push_back(names.at(feature_name(column.name)));
  for (const Field& field : env.fields) frames_.emplace_back(field.space.type());
}

std::size_t StepReader::read(std::size_t count, std::vector<std::byte>& rows) {
  std::size_t done = 0;
  while (done < count) {
    const std::optional<std::string_view> record = records_.next();
    if (!record) break;
    try {
      if (!decode(*record)) continue;
    } catch (const Error& error) {
      records_.fail(error.what());
    }
    for (const HostTensor& column : row_)
      rows.insert(rows.end(), column.bytes.begin(), column.bytes.end());
    ++done;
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

bool StepReader::decode(std::string_view record) {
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
  if (env_->frame_stack > 1 && !example_.has(is_first_) && !example_.has(is_last_)) {
    throw Error(
        "it has neither is_first nor is_last, so env.frame_stack cannot tell episodes apart");
  }
  const bool is_last = integer(is_last_, 0) != 0;
  const bool first = std::exchange(starts_episode_, is_last) || integer(is_first_, 0) != 0;
  if (is_last) return false;

  for (std::size_t i = 0; i < frames_.size(); ++i) {
    read_checked(names_[i], env_->fields[i].space, frames_[i]);
    env_->push_frame(frames_[i].bytes, frames_[i].type.dtype, row_[i].bytes.data(), first);
  }
  if (env_->mask_size > 0) read_checked(names_[frames_.size()], mask_space_, row_[frames_.size()]);
  read_action();
  return true;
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
      const ActionScale scale(space.low(i), space.high(i));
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

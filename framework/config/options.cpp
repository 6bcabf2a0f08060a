#include "troupe/options.h"

#include <fmt/core.h>

#include <algorithm>

#include "config_changes.h"
#include "option_reading.h"
#include "text.h"

namespace troupe {

using Form = ValueKind::Form;

double Options::number(std::string_view name, double fallback, Range range,
                       std::string_view help) const {
  const OptionReading option(*this, name, {Form::number, range});
  option.declare(fmt::format("{}", fallback), help);
  return option.resolve(option.given() ? option.number(*option.given(), range) : fallback);
}

std::int64_t Options::integer(std::string_view name, std::int64_t fallback, Range range,
                              std::string_view help) const {
  const OptionReading option(*this, name, {Form::integer, range});
  option.declare(std::to_string(fallback), help);
  return option.resolve(option.given() ? option.integer(*option.given(), range) : fallback);
}

std::optional<double> Options::optional_number(std::string_view name, Range range,
                                               std::string_view help) const {
  const OptionReading option(*this, name, {Form::number, range});
  option.declare("null", help);
  if (option.given() != nullptr) return option.resolve(option.number(*option.given(), range));
  option.resolve(nullptr);
  return std::nullopt;
}

std::optional<std::int64_t> Options::optional_integer(std::string_view name, Range range,
                                                      std::string_view help) const {
  const OptionReading option(*this, name, {Form::integer, range});
  option.declare("null", help);
  if (option.given() != nullptr) return option.resolve(option.integer(*option.given(), range));
  option.resolve(nullptr);
  return std::nullopt;
}

bool Options::flag(std::string_view name, bool fallback, std::string_view help) const {
  const OptionReading option(*this, name, {Form::flag});
  option.declare(fallback ? "true" : "false", help);
  if (option.given() == nullptr) return option.resolve(fallback);
  if (const std::optional<bool> value = peek_flag(*this, name)) return option.resolve(*value);
  option.reject();
}

std::optional<bool> peek_flag(const Options& options, std::string_view name) {
  const Json* given = peek(options, name);
  if (given == nullptr) return std::nullopt;
  if (given->is_boolean()) return given->get<bool>();
  if (given->is_string() && same_name(trimmed(*given), "true")) return true;
  if (given->is_string() && same_name(trimmed(*given), "false")) return false;
  return std::nullopt;
}

std::string Options::text(std::string_view name, std::string_view fallback,
                          std::string_view help) const {
  const OptionReading option(*this, name, {Form::text});
  option.declare(Json(fallback).dump(), help);
  if (option.given() == nullptr) return option.resolve(std::string(fallback));
  if (!option.given()->is_string()) option.reject();
  return option.resolve(option.given()->get<std::string>());
}

std::vector<std::string> Options::paths(std::string_view name, std::string_view help) const {
  const OptionReading option(*this, name, {Form::paths});
  option.declare("[]", help);
  return option.paths(option.given() != nullptr ? *option.given() : Json::array(), {""});
}

std::string Options::choice(std::string_view name, std::string_view fallback,
                            const std::vector<std::string>& choices, std::string_view help) const {
  const OptionReading option(*this, name, {Form::choice, {}, choices});
  option.declare(fallback.empty() ? "" : Json(fallback).dump(), help);
  const Json* given = option.given();
  if (given == nullptr) {
    if (fallback.empty() && active_) option.fail_as_missing();
    return option.resolve(std::string(fallback));
  }
  if (!given->is_string()) option.reject();
  for (const std::string& choice : choices) {
    if (same_name(choice, trimmed(*given))) return option.resolve(choice);
  }
  option.fail("cannot be " + excerpt(*given) + suggest(trimmed(*given), choices));
}

std::vector<std::int64_t> Options::integers(std::string_view name,
                                            const std::vector<std::int64_t>& fallback, Range range,
                                            std::string_view help) const {
  const OptionReading option(*this, name, {Form::integers, range});
  option.declare(Json(fallback).dump(), help);
  const Json* given = option.given();
  if (given == nullptr) return option.resolve(fallback);
  if (!given->is_array() || given->size() > kMaxListLength) option.reject();
  std::vector<std::int64_t> values;
  for (const Json& element : *given) values.push_back(option.integer(element, range));
  return option.resolve(values);
}

namespace {

Schedule read_curve(const OptionReading& option, const Options& parts, double fallback,
                    Range range) {
  const std::string curve =
      parts.choice("schedule", "", {"linear", "cosine", "exponential", "constant", "cyclic"},
                   "the path from the first value to the last");
  const bool jumps = curve == "constant", cycles = curve == "cyclic";
  Schedule schedule{.from = parts.number("from", fallback, range, "the value at step 0")};
  schedule.to =
      parts.number("to", jumps ? schedule.from : std::max(range.low, 0.0), range, "the last value");
  schedule.start =
      parts.integer("start_step", 0, {0}, "the step until which the first value holds");
  const std::int64_t period = parts.only_if(cycles, "the schedule is cyclic")
                                  .integer("period", 0, {1}, "the steps of one cycle");
  const std::int64_t end =
      parts.only_if(!jumps && !cycles, "the schedule is linear, cosine or exponential")
          .integer("steps", option.schedule_steps().value_or(0), {1},
                   "the step that reaches the last value; stop.steps by default");
  schedule.steps = jumps || cycles ? schedule.start + period : end;
  if (cycles && period == 0) parts.refuse("period", "is required for a cyclic schedule");
  if (!jumps && schedule.steps == 0)
    parts.refuse("steps", "is required when there is no stop.steps");
  if (schedule.steps < schedule.start)
    parts.refuse("start_step", "must not lie after the schedule's steps");
  if (cycles) schedule.curve = Schedule::Curve::cyclic;
  if (curve == "cosine") schedule.curve = Schedule::Curve::cosine;
  if (curve == "exponential") {
    schedule.curve = Schedule::Curve::exponential;
    if (schedule.from <= 0 || schedule.to <= 0) option.fail("needs both of its ends above 0");
  }
  return option.resolve_changing(schedule);
}

Schedule read_schedule(const Options& options, std::string_view name, double fallback, Range range,
                       std::string_view help, bool falls) {
  const OptionReading option(options, name, {Form::schedule, range});
  option.declare(fmt::format("{}", fallback), help);
  const Json* given = option.given();
  if (given != nullptr && given->is_object())
    return read_curve(option, option.open(given), fallback, range);
  if (given == nullptr && falls && option.schedule_steps())
    return read_curve(option, option.open_as(usual_fall(fallback, *option.schedule_steps())),
                      fallback, range);
  return Schedule::constant(option.resolve(given ? option.number(*given, range) : fallback));
}

}  // namespace

Schedule Options::schedule(std::string_view name, double fallback, Range range,
                           std::string_view help) const {
  return read_schedule(*this, name, fallback, range, help, false);
}

Schedule read_falling_schedule(const Options& options, std::string_view name, double fallback,
                               Range range, std::string_view help) {
  return read_schedule(options, name, fallback, range, help, true);
}

Options Options::section(std::string_view name) const {
  const OptionReading option(*this, name, {Form::section});
  return option.open(option.given());
}

std::vector<Options> Options::sections(std::string_view name, std::string_view help) const {
  const OptionReading option(*this, name, {Form::sections});
  option.declare("[]", help);
  option.resolve(Json::array());
  std::vector<Options> elements;
  if (option.given() == nullptr) return elements;
  if (!option.given()->is_array() || option.given()->size() > kMaxListLength) option.reject();
  for (const Json& element : *option.given()) {
    elements.push_back(option.open(&element, elements.size()));
  }
  return elements;
}

Options Options::only_if(bool holds, std::string_view condition) const {
  Options narrowed = *this;
  narrowed.active_ = active_ && holds;
  narrowed.condition_ += (condition_.empty() ? "" : " and ") + std::string(condition);
  return narrowed;
}

void Options::refuse(std::string_view name, std::string_view reason) const {
  section_->reader->fail(section_->path_of(name), reason);
}

}  // namespace troupe

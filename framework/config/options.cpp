#include "troupe/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "config_reader.h"
#include "special_options.h"
#include "spelling.h"

namespace troupe {
namespace {

constexpr double kLargestExactInteger = 0x1p53;
constexpr std::size_t kMaxListLength = 256;

using Form = ValueKind::Form;

std::string with_range(std::string_view kind, Range range) {
  const auto text = [](double x) { return fmt::format("{}", x); };
  if (std::isinf(range.low) && std::isinf(range.high)) return std::string(kind);
  if (std::isinf(range.high)) return fmt::format("{} of at least {}", kind, text(range.low));
  if (std::isinf(range.low)) return fmt::format("{} of at most {}", kind, text(range.high));
  return fmt::format("{} from {} to {}", kind, text(range.low), text(range.high));
}

std::string_view trimmed(const Json& value) { return trim(value.get_ref<const std::string&>()); }

/// A number, bare or in quotes.
std::optional<double> to_number(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (!value.is_string()) return std::nullopt;
  std::string_view text = trimmed(value);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

std::string ValueKind::describe() const {
  const std::string list = fmt::format("a list of up to {}", kMaxListLength);
  switch (form) {
    case Form::number:
      return with_range("a number", range);
    case Form::integer:
      return with_range("a whole number", range);
    case Form::flag:
      return "true or false";
    case Form::text:
      return "a string";
    case Form::paths:
      return "a path or a list of paths";
    case Form::choice:
      return "one of " + join(choices);
    case Form::integers:
      return with_range(list + " whole numbers", range);
    case Form::schedule:
      return with_range("a number", range) + ", or a schedule";
    case Form::sections:
      return list + " objects";
    case Form::list:
      return "a list";
    default:
      return "an object";
  }
}

/// The reading of one option: declares it, finds what was given, and records what it came to.
class OptionReading {
 public:
  OptionReading(const Options& options, std::string_view name, ValueKind kind)
      : options_(options),
        section_(*options.section_),
        reader_(*section_.reader),
        name_(name),
        kind_(std::move(kind)),
        given_(options.active_ ? section_.find(name) : nullptr) {
    if (!options.active_) {
      std::string& condition = section_.unused[name_].condition;
      if (condition != options.condition_)
        condition += (condition.empty() ? "" : " or ") + options.condition_;
    } else if (std::ranges::find(section_.used, name_) == section_.used.end()) {
      section_.used.push_back(name_);
    }
  }

  static const Json* peek(const Options& options, std::string_view name) {
    return options.section_->find(name);
  }

  const Json* given() const { return given_; }
  /// Where its paths start from. A default holds for each of the config's files.
  std::vector<std::filesystem::path> folders() const {
    const Config& config = reader_.config_;
    return given_ == nullptr ? config.folders()
                             : std::vector{config.folder_of(section_.path_of(name_))};
  }

  std::vector<std::string> paths(const Json& list,
                                 const std::vector<std::filesystem::path>& folders) const {
    std::vector<std::string> paths;
    for (const Json& path : list) {
      if (list.is_object() || !path.is_string() || path.get_ref<const std::string&>().empty())
        reject();
      std::string previous;
      for (const std::filesystem::path& folder : folders) {
        const std::string whole =
            std::filesystem::absolute(path_from(folder, path.get<std::string>()));
        if (std::exchange(previous, whole) != whole) paths.push_back(whole);
      }
    }
    return resolve(paths);
  }

  std::optional<std::int64_t> schedule_steps() const { return reader_.schedule_steps_; }

  void declare(const std::string& fallback, std::string_view help) const {
    if (!options_.active_) section_.unused[name_].fallback = fallback;
    reader_.declarations_.push_back({section_.path_of(name_), fallback, kind_.describe(),
                                     std::string(help), options_.condition_, kind_});
  }

  template <class T>
  T resolve(T value) const {
    if (options_.active_) (*reader_.resolved_)[Json::json_pointer(pointer())] = value;
    return value;
  }

  Schedule resolve_changing(const Schedule& schedule) const {
    return reader_.schedules_[section_.path_of(name_)] = schedule;
  }

  double number(const Json& value, Range range) const {
    const std::optional<double> number = to_number(value);
    if (!number || !std::isfinite(*number) || *number < range.low || *number > range.high) reject();
    return *number;
  }

  std::int64_t integer(const Json& value, Range range) const {
    const double whole = number(value, range);
    if (whole != std::floor(whole)) reject();
    if (std::abs(whole) >= kLargestExactInteger) fail("must be below 2^53");
    return static_cast<std::int64_t>(whole);
  }

  /// The section for this option itself or, given an index, for an element of it.
  Options open(const Json* given, std::optional<std::size_t> index = {}) const {
    if (given != nullptr && !given->is_object()) reject();
    const std::string place = index ? fmt::format("{}/{}", pointer(), *index) : pointer();
    auto found = std::ranges::find(reader_.sections_, place, &ConfigSection::pointer);
    if (found == reader_.sections_.end()) {
      const std::string name = index ? fmt::format("{}.{}", name_, *index) : name_;
      found = reader_.sections_.insert(found, {&reader_, &section_, name, given, place});
    }
    Options inner = options_;
    inner.section_ = &*found;
    return inner;
  }

  [[noreturn]] void reject() const {
    fail(fmt::format("must be {}, not {}", kind_.describe(), excerpt(*given_)));
  }
  [[noreturn]] void fail(std::string_view problem) const {
    reader_.fail(section_.path_of(name_), problem);
  }

  /// The cause may be a misspelling of this key or of a section around it.
  [[noreturn]] void fail_as_missing() const {
    std::string name = name_;
    const ConfigSection* section = &section_;
    for (; section->given == nullptr; section = section->parent) name = section->name;
    for (auto member = section->given->begin(); member != section->given->end(); ++member) {
      const std::string& key = member.key();
      const auto is_key = [&](const std::string& used) { return same_name(used, key); };
      if (same_name(key.substr(0, name.size() + 1), name + ".")) {
        reader_.fail(section->path_of(key), nesting_advice(key));
      }
      if (!std::ranges::any_of(section->used, is_key) && nearest(key, {name})) {
        reader_.fail(section->path_of(key), "is not an option" + suggest(key, {name}));
      }
    }
    fail("is required; it is " + kind_.describe());
  }

 private:
  std::string pointer() const { return section_.pointer + "/" + name_; }

  const Options& options_;
  ConfigSection& section_;
  ConfigReader& reader_;
  std::string name_;
  ValueKind kind_;
  const Json* given_;
};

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
  const Json* given = option.given();
  if (given == nullptr) return option.resolve(fallback);
  if (given->is_boolean()) return option.resolve(given->get<bool>());
  if (given->is_string() && same_name(trimmed(*given), "true")) return option.resolve(true);
  if (given->is_string() && same_name(trimmed(*given), "false")) return option.resolve(false);
  option.reject();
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

Schedule Options::schedule(std::string_view name, double fallback, Range range,
                           std::string_view help) const {
  const OptionReading option(*this, name, {Form::schedule, range});
  option.declare(fmt::format("{}", fallback), help);
  const Json* given = option.given();
  if (given == nullptr) return Schedule::constant(option.resolve(fallback));
  if (!given->is_object()) return Schedule::constant(option.resolve(option.number(*given, range)));

  const Options parts = option.open(given);
  const std::string curve =
      parts.choice("schedule", "", {"linear", "cosine", "exponential", "constant", "cyclic"},
                   "the path from the first value to the last");
  const bool jumps = curve == "constant", cycles = curve == "cyclic";
  Schedule schedule{.from = parts.number("from", fallback, range, "the value at step 0")};
  schedule.to =
      parts.number("to", jumps ? schedule.from : std::max(range.low, 0.0), range, "the last value");
  schedule.start = parts.integer("start", 0, {0}, "the step until which the first value holds");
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
    parts.refuse("start", "must not lie after the schedule's steps");
  if (cycles) schedule.curve = Schedule::Curve::cyclic;
  if (curve == "cosine") schedule.curve = Schedule::Curve::cosine;
  if (curve == "exponential") {
    schedule.curve = Schedule::Curve::exponential;
    if (schedule.from <= 0 || schedule.to <= 0) option.fail("needs both of its ends above 0");
  }
  return option.resolve_changing(schedule);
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

const Json* peek(const Options& options, std::string_view name) {
  return OptionReading::peek(options, name);
}

Json read_verbatim(const Options& options, std::string_view name, const Json& fallback,
                   std::string_view help) {
  const OptionReading option(options, name, {fallback.is_array() ? Form::list : Form::object});
  option.declare(fallback.dump(), help);
  if (option.given() == nullptr) return option.resolve(fallback);
  if (option.given()->type() != fallback.type()) option.reject();
  return option.resolve(*option.given());
}

std::vector<std::string> read_paths_beside_config(const Options& options, std::string_view name,
                                                  const std::vector<std::string>& fallback,
                                                  std::string_view help) {
  const OptionReading option(options, name, {Form::paths});
  option.declare(Json(fallback).dump(), help);
  return option.paths(option.given() != nullptr ? *option.given() : Json(fallback),
                      option.folders());
}

Attributes read_attributes(const Options& options, std::string_view name, std::string_view help) {
  const Json given = read_verbatim(options, name, Json::object(), help);
  Attributes::Map attributes;
  for (auto member = given.begin(); member != given.end(); ++member) {
    Attributes::Value& value = attributes[member.key()];
    if (member->is_number_integer()) {
      value = member->get<std::int64_t>();
    } else if (member->is_boolean()) {
      value = std::int64_t{member->get<bool>()};
    } else if (member->is_number()) {
      value = member->get<double>();
    } else if (member->is_string()) {
      value = member->get<std::string>();
    } else if (member->is_array() &&
               std::all_of(member->begin(), member->end(), std::mem_fn(&Json::is_number_integer))) {
      value = member->get<Shape>();
    } else {
      options.refuse(name, "can hold only numbers, strings and lists of whole numbers, not " +
                               excerpt(*member));
    }
  }
  return Attributes(std::move(attributes));
}

void record_as(const Options& options, std::string_view name, const Json& value) {
  OptionReading(options, name, {}).resolve(value);
}

}  // namespace troupe

#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "config_reader.h"
#include "special_options.h"
#include "text.h"

namespace troupe {

constexpr double kLargestExactInteger = 0x1p53;
constexpr std::size_t kMaxListLength = 256;

inline std::string_view trimmed(const Json& value) {
  return trim(value.get_ref<const std::string&>());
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
    if (options.effects_of_change_ != 0)
      reader_.change_rules.declare(section_.path_of(name_), options.effects_of_change_);
    if (!options.active_) {
      std::string& condition = section_.unused[name_].condition;
      if (condition != options.condition_)
        condition += (condition.empty() ? "" : " or ") + options.condition_;
    } else if (std::ranges::find(section_.used, name_) == section_.used.end()) {
      section_.used.push_back(name_);
    }
  }

  static unsigned& effects_of(Options& options) { return options.effects_of_change_; }
  static const ConfigSection& section_of(const Options& options) { return *options.section_; }

  static const Json* peek(const Options& options, std::string_view name) {
    return options.section_->find(name);
  }

  static bool was_changed(const Options& options, std::string_view name) {
    return options.section_->reader->config_.is_overridden(options.section_->path_of(name));
  }

  const Json* given() const { return given_; }
  /// The folders that the option's paths are relative to. A default applies in each config file's.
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
        std::filesystem::path whole =
            std::filesystem::absolute(path_from(folder, path.get<std::string>()));
        if (whole.filename() == ".") whole = whole.parent_path();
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
      if (const auto twice = given != nullptr ? key_given_twice(*given) : std::nullopt)
        reader_.fail(section_.path_of(name) + "." + *twice, "is given twice");
      found = reader_.sections_.insert(found, {&reader_, &section_, name, given, place});
    }
    Options inner = options_;
    inner.section_ = &*found;
    inner.effects_of_change_ = 0;  // the section has them
    return inner;
  }

  /// The section for this option, as if `given` had been written there.
  Options open_as(Json given) const {
    return open(reader_.made_up_.emplace_back(std::make_unique<Json>(std::move(given))).get());
  }
  static Json resolved(const Options& options) {
    return options.section_->reader->resolved_->at(Json::json_pointer(options.section_->pointer));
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
  std::string pointer() const {
    return section_.pointer + (Json::json_pointer() / name_).to_string();
  }

  const Options& options_;
  ConfigSection& section_;
  ConfigReader& reader_;
  std::string name_;
  ValueKind kind_;
  const Json* given_;
};

}  // namespace troupe

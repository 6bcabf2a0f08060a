#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "troupe/schedule.h"

namespace troupe {

struct ConfigSection;

/// An interval that includes both of its ends.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// One section of a config. Reading an option is also its only declaration: the default, range and
/// help given here are what errors, `troupe list` and the run's config.json show. A key that
/// nothing reads is an error. A reader throws `ConfigError` for a value that does not fit.
///
/// An `Options` is valid only during the call that it was passed to.
class Options {
 public:
  explicit Options(ConfigSection& section) : section_(&section) {}

  double number(std::string_view name, double fallback, Range range, std::string_view help) const;
  std::int64_t integer(std::string_view name, std::int64_t fallback, Range range,
                       std::string_view help) const;
  bool flag(std::string_view name, bool fallback, std::string_view help) const;
  std::string text(std::string_view name, std::string_view fallback, std::string_view help) const;
  /// Reads one path or a list of them. They are made absolute against the working folder, so that a
  /// resume finds them from anywhere.
  std::vector<std::string> paths(std::string_view name, std::string_view help) const;
  /// Gives the choice as it is spelt in `choices`. With an empty fallback the option is required.
  std::string choice(std::string_view name, std::string_view fallback,
                     const std::vector<std::string>& choices, std::string_view help) const;
  std::vector<std::int64_t> integers(std::string_view name,
                                     const std::vector<std::int64_t>& fallback, Range range,
                                     std::string_view help) const;
  /// Reads a number, or an object such as {"schedule": "linear", "from": 3e-4, "to": 0}.
  Schedule schedule(std::string_view name, double fallback, Range range,
                    std::string_view help) const;

  /// These read options that have no default, and are unset unless given.
  std::optional<double> optional_number(std::string_view name, Range range,
                                        std::string_view help) const;
  std::optional<std::int64_t> optional_integer(std::string_view name, Range range,
                                               std::string_view help) const;

  Options section(std::string_view name) const;
  /// Reads a list of objects, which is empty unless given.
  std::vector<Options> sections(std::string_view name, std::string_view help) const;

  /// Returns a view for options that matter only under a condition, such as "the actions are
  /// continuous". Unless `holds`, they read as their defaults, and giving one is an error.
  Options only_if(bool holds, std::string_view condition) const;

  /// Throws `ConfigError` about an option, for faults that a range cannot express.
  [[noreturn]] void refuse(std::string_view name, std::string_view reason) const;

 private:
  friend class OptionReading;

  ConfigSection* section_;
  std::string condition_;
  bool active_ = true;
  unsigned effects_of_change_ = 0;
};

}  // namespace troupe

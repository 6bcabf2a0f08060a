#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "change_rules.h"
#include "config_file.h"
#include "troupe/options.h"

namespace troupe {

class ConfigReader;

/// What an option takes.
struct ValueKind {
  enum class Form : std::uint8_t {
    number,
    integer,
    count_or_all,
    flag,
    text,
    paths,
    choice,
    integers,
    schedule,
    section,
    sections,
    list,
    text_or_object,
    flag_or_object,
    object
  };

  std::string describe() const;

  Form form;
  Range range;
  std::vector<std::string> choices;
};

/// What reading an option declared, for listings and the schema.
struct Declaration {
  std::string path;
  std::string fallback;  ///< As JSON; empty if the option is required.
  std::string range;
  std::string help;
  std::string condition;  ///< Empty if the option always applies.
  ValueKind kind;
};

/// One object of a config, and which of its keys have been asked for.
struct ConfigSection {
  struct Unused {
    std::string condition;  ///< The one that does not hold.
    std::string fallback;
  };

  std::string path_of(std::string_view name) const;
  /// The value given under `name` in any letter case. Null if it is absent or null.
  const Json* find(std::string_view name) const;

  ConfigReader* reader;
  const ConfigSection* parent;
  std::string name;
  const Json* given;    ///< Null if the whole section is absent.
  std::string pointer;  ///< Its place in the resolved config, as a JSON pointer.
  std::vector<std::string> used;
  std::map<std::string, Unused> unused;
};

/// One pass over a config: hands out `Options` and keeps what they declare and resolve.
class ConfigReader {
 public:
  explicit ConfigReader(Config config);
  ConfigReader(const ConfigReader&) = delete;
  ConfigReader& operator=(const ConfigReader&) = delete;
  ~ConfigReader();

  Options root() { return Options(sections_.front()); }
  /// Call it last. Throws `ConfigError` for the first key that nothing used.
  void reject_leftovers() const;

  /// The config with every default filled in, as indented JSON.
  std::string resolved() const;
  const std::vector<Declaration>& declarations() const { return declarations_; }
  /// The options that change over the run, by dotted path.
  const std::map<std::string, Schedule>& schedules() const { return schedules_; }
  /// How long a schedule lasts if it does not say.
  void set_schedule_steps(std::optional<std::int64_t> steps) { schedule_steps_ = steps; }

  [[noreturn]] void fail(const std::string& path, std::string_view problem) const;

  ChangeRules change_rules;

 private:
  friend class OptionReading;

  std::string advise(const ConfigSection& section, const std::string& key) const;

  Config config_;
  std::unique_ptr<Json> resolved_;
  std::list<ConfigSection> sections_;
  std::vector<std::unique_ptr<Json>> made_up_;  ///< Sections that are not in the config as such.
  std::vector<Declaration> declarations_;
  std::map<std::string, Schedule> schedules_;
  std::optional<std::int64_t> schedule_steps_;
};

/// Returns the error text for a key that has a dot in it.
std::string nesting_advice(const std::string& key);

}  // namespace troupe

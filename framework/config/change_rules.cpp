#include "change_rules.h"

#include "option_reading.h"

namespace troupe {
namespace {

/// The entry for the path, or else for the nearest section around it.
unsigned nearest_entry(const std::map<std::string, unsigned>& entries, std::string path,
                       unsigned fallback) {
  for (;; path.resize(path.rfind('.'))) {
    if (const auto found = entries.find(path); found != entries.end()) return found->second;
    if (path.find('.') == std::string::npos) return fallback;
  }
}

}  // namespace

bool ChangeRules::has(const std::string& path, unsigned effect) const {
  return (nearest_entry(effects_, path, 0) & nearest_entry(limits_, path, ~0U) & effect) != 0;
}

std::optional<std::string> ChangeRules::first_with(unsigned effect,
                                                   const std::vector<std::string>& paths) const {
  const auto found =
      std::ranges::find_if(paths, [&](const std::string& path) { return has(path, effect); });
  return found == paths.end() ? std::nullopt : std::optional(*found);
}

Options on_change(Options options, unsigned effects) {
  OptionReading::effects_of(options) = effects;
  return options;
}

void declare_change(const Options& options, std::string_view name, unsigned effects) {
  const ConfigSection& section = OptionReading::section_of(options);
  section.reader->change_rules.declare(section.path_of(name), effects);
}

void limit_changes(const Options& options, std::string_view name, unsigned effects) {
  const ConfigSection& section = OptionReading::section_of(options);
  section.reader->change_rules.limit(section.path_of(name), effects);
}

}  // namespace troupe

#include "config_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "text.h"
#include "troupe/error.h"

namespace troupe {

std::string ConfigSection::path_of(std::string_view key) const {
  return (parent == nullptr ? "" : parent->path_of(name) + ".") + std::string(key);
}

const Json* ConfigSection::find(std::string_view key) const {
  if (given == nullptr) return nullptr;
  for (auto member = given->begin(); member != given->end(); ++member) {
    if (same_name(member.key(), key) && !member->is_null()) return &*member;
  }
  return nullptr;
}

ConfigReader::ConfigReader(Config config)
    : config_(std::move(config)), resolved_(std::make_unique<Json>(Json::object())) {
  sections_.push_back({this, nullptr, "", &config_.json(), ""});
}

ConfigReader::~ConfigReader() = default;

void ConfigReader::reject_leftovers() const {
  for (const ConfigSection& section : sections_) {
    if (section.given == nullptr) continue;
    for (auto member = section.given->begin(); member != section.given->end(); ++member) {
      const std::string& key = member.key();
      const auto is_key = [&](const std::string& name) { return same_name(name, key); };
      if (std::ranges::any_of(section.used, is_key)) continue;
      const std::string path = section.path_of(key);
      const auto unused = std::ranges::find_if(
          section.unused, [&](const auto& entry) { return is_key(entry.first); });
      if (key.find('.') != std::string::npos) fail(path, nesting_advice(key));
      if (unused == section.unused.end()) {
        const bool inherited = config_.source_of(path) != config_.source() ||
                               (config_.has_overrides() && !config_.is_overridden(path));
        fail(path, fmt::format("is not an option{}{}",
                               inherited ? " (null drops a key that no longer applies)" : "",
                               advise(section, key)));
      }
      // A run's config spells out every default. Those that --set makes idle were nobody's choice.
      const std::string& fallback = unused->second.fallback;
      const bool idle_default = config_.has_overrides() && !config_.is_overridden(path) &&
                                !fallback.empty() && *member == parse_json(fallback);
      if (member->is_null() || idle_default) continue;
      fail(path,
           "has no effect unless " + unused->second.condition + "; remove it or set it to null");
    }
  }
}

std::string nesting_advice(const std::string& key) {
  const std::size_t dot = key.find('.');
  return fmt::format(R"(must be nested in a file, as "{}": {{"{}": ...}})", key.substr(0, dot),
                     key.substr(dot + 1));
}

std::string ConfigReader::advise(const ConfigSection& section, const std::string& key) const {
  std::vector<std::string> names = section.used;
  for (const auto& entry : section.unused) {
    if (std::ranges::count(names, entry.first) == 0) names.push_back(entry.first);
  }
  if (!nearest(key, names)) {
    for (const Declaration& declaration : declarations_) {
      if (declaration.condition.empty() &&
          same_name(declaration.path.substr(declaration.path.rfind('.') + 1), key)) {
        return "; did you mean \"" + declaration.path + "\"?";
      }
    }
  }
  return suggest(key, names);
}

std::string ConfigReader::resolved() const { return json_text(*resolved_, 2) + "\n"; }

void ConfigReader::fail(const std::string& path, std::string_view problem) const {
  throw ConfigError(fmt::format(
      "{}{}: {} {}", config_.source_of(path),
      config_.is_overridden(path) ? fmt::format(" (changed {})", config_.changed_by) : "", path,
      problem));
}

}  // namespace troupe

#include "config_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "text.h"
#include "troupe/error.h"

namespace troupe {
namespace {

constexpr std::size_t kMaxBytes = 1 << 20;

std::string read_limited(const std::filesystem::path& file) {
  std::error_code ignored;
  if (std::filesystem::is_directory(file, ignored))
    throw ConfigError("a folder, not a config file");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw ConfigError(fmt::format("cannot be read: {}", std::strerror(errno)));
  std::string bytes(kMaxBytes + 1, '\0');
  stream.read(bytes.data(), std::ssize(bytes));
  bytes.resize(stream.gcount());
  if (bytes.size() > kMaxBytes) throw ConfigError("over the limit of 1 MiB for a config");
  return bytes;
}

Json parse_value(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const ConfigError&) {
    if (text.starts_with('{') || text.starts_with('[')) throw;
    return text;
  }
}

std::optional<std::string> key_like(const Json& object, std::string_view name, bool exact = false) {
  for (auto member = object.begin(); object.is_object() && member != object.end(); ++member) {
    if (exact ? member.key() == name : same_name(member.key(), name)) return member.key();
  }
  return std::nullopt;
}

/// Whether this is the section of an environment that another program holds, such as
/// "gymnasium:ID". The names within its members are that program's, so their letter case counts.
bool is_foreign_env(const Json& section) {
  const std::optional<std::string> id = key_like(section, "id");
  return id && section[*id].is_string() &&
         section[*id].get_ref<const std::string&>().find(':') != std::string::npos;
}

/// The member or element that one part of a dotted key names; a missing member is added.
Json& child(Json& parent, const std::string& name, bool exact) {
  if (name.empty()) throw ConfigError("the key has an empty part");
  if (parent.is_array()) {
    for (std::size_t i = 0; i < parent.size(); ++i) {
      if (name == std::to_string(i)) return parent[i];
    }
    throw ConfigError(fmt::format("the list {} has no element {}", excerpt(parent), name));
  }
  if (parent.is_null() && name.find_first_not_of("0123456789") == std::string::npos) {
    throw ConfigError("the config does not spell that list out, so set the whole of it");
  }
  if (!parent.is_object()) parent = Json::object();
  return parent[key_like(parent, name, exact).value_or(name)];
}

std::string read_text(const std::filesystem::path& file) {
  try {
    return read_limited(file);
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

/// Removes the key "extends", and gives the files that it names.
std::vector<std::string> take_bases(Json& config) {
  const std::optional<std::string> key = key_like(config, "extends");
  for (auto member = config.begin(); !key && member != config.end(); ++member) {
    if (!nearest(member.key(), {"extends"})) continue;
    throw ConfigError(member.key() + " is not an option" + suggest(member.key(), {"extends"}));
  }
  if (!key) return {};
  std::vector<std::string> bases;
  for (const Json& base : config[*key]) {
    if (config[*key].is_object() || !base.is_string() ||
        base.get_ref<const std::string&>().empty()) {
      throw ConfigError("extends must be a path or a list of paths, not " + excerpt(config[*key]));
    }
    bases.push_back(base.get<std::string>());
  }
  config.erase(*key);
  return bases;
}

void merge_objects(Json& base, const Json& changes, const std::string& prefix, bool exact) {
  if (const auto twice = exact ? std::nullopt : key_given_twice(changes))
    throw ConfigError(prefix + *twice + " is given twice");
  const bool exact_within = exact || is_foreign_env(base) || is_foreign_env(changes);
  for (auto change = changes.begin(); change != changes.end(); ++change) {
    const std::optional<std::string> key = key_like(base, change.key(), exact);
    if (key && change->is_null()) {
      base.erase(*key);
    } else if (key && change->is_object() && base[*key].is_object()) {
      merge_objects(base[*key], *change, prefix + *key + ".", exact_within);
    } else {
      base[key.value_or(change.key())] = *change;
    }
  }
}

/// What lies in a list counts as the list.
bool gives(const Json& json, std::string_view path) {
  if (key_like(json, path)) return true;  // even with dots in it, which is a mistake to be named
  const std::size_t dot = path.find('.');
  const std::optional<std::string> key = key_like(json, path.substr(0, dot));
  return key && (json[*key].is_array() || gives(json[*key], path.substr(dot + 1)));
}

}  // namespace

std::optional<std::string> key_given_twice(const Json& object) {
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (key_like(object, member.key()) != member.key()) return member.key();
  }
  return std::nullopt;
}

void lay_over(Json& base, const Json& changes) { merge_objects(base, changes, "", false); }

std::filesystem::path path_from(const std::filesystem::path& folder, std::string path) {
  if (const char* home = std::getenv("HOME"); home != nullptr && path.starts_with("~/")) {
    path.replace(0, 1, home);
  }
  return path == "." && !folder.empty() ? folder : folder / path;
}

Config Config::load(const std::filesystem::path& file) {
  return parse(read_text(file), file.string(), file.parent_path());
}

Config Config::parse(std::string_view text, const std::string& source,
                     const std::filesystem::path& folder) {
  Config config;
  config.add_file(text, source, folder);
  auto merged = std::make_shared<Json>(Json::object());
  for (auto file = config.files_.rbegin(); file != config.files_.rend(); ++file) {
    try {
      lay_over(*merged, *file->json);
    } catch (const ConfigError& error) {
      throw ConfigError(fmt::format("{}: {}", file->source, error.what()));
    }
  }
  config.json_ = std::move(merged);
  return config;
}

void Config::add_file(std::string_view text, const std::string& source,
                      const std::filesystem::path& folder) {
  constexpr std::size_t kMostFiles = 32;
  std::vector<std::pair<std::filesystem::path, std::string>> bases;
  try {
    Json json = parse_json(text);
    if (!json.is_object()) throw ConfigError("a config is a JSON object, not " + excerpt(json));
    json.erase("$schema");  // for editors
    for (const std::string& name : take_bases(json)) {
      if (files_.size() + bases.size() + 1 >= kMostFiles) {
        throw ConfigError(
            fmt::format("extends goes in a circle, or over the limit of {} files", kMostFiles));
      }
      const std::filesystem::path base = path_from(folder, name);
      try {
        bases.emplace_back(base, read_text(base));
      } catch (const ConfigError& error) {
        throw ConfigError(fmt::format("extends {}", error.what()));
      }
    }
    files_.push_back({source, folder, std::make_shared<Json>(std::move(json))});
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("{}: {}", source, error.what()));
  }
  for (auto base = bases.rbegin(); base != bases.rend(); ++base) {
    add_file(base->second, base->first.string(), base->first.parent_path());
  }
}

const Config::File& Config::file_of(std::string_view path) const {
  const auto found =
      std::ranges::find_if(files_, [&](const File& file) { return gives(*file.json, path); });
  return found == files_.end() || is_overridden(path) ? files_.front() : *found;
}

std::filesystem::path Config::folder_of(std::string_view path) const {
  return is_overridden(path) ? override_of(path)->folder : file_of(path).folder;
}

std::vector<std::filesystem::path> Config::folders() const {
  std::vector<std::filesystem::path> all;
  for (const File& file : files_) {
    if (std::ranges::count(all, file.folder) == 0) all.push_back(file.folder);
  }
  return all;
}

void Config::set(std::string_view assignment, const std::filesystem::path& folder) {
  try {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string_view::npos) throw ConfigError("it must have the form KEY=VALUE");
    const std::string key(trim(assignment.substr(0, equals)));
    if (std::ranges::count(key, '.') >= 32) throw ConfigError("the key has too many parts");

    auto changed = std::make_shared<Json>(*json_);
    Json *parent = nullptr, *target = changed.get();
    std::string name;
    bool exact = false;
    for (std::size_t begin = 0; begin <= key.size(); begin += name.size() + 1) {
      name = key.substr(begin, key.find('.', begin) - begin);
      exact = exact || (parent != nullptr && is_foreign_env(*parent));
      parent = std::exchange(target, &child(*target, name, exact));
    }
    const bool was_given = !target->is_null();
    *target = parse_value(trim(assignment.substr(equals + 1)));
    // A key that was never given stays, so that a misspelling is found.
    if (was_given && target->is_null() && parent->is_object())
      parent->erase(key_like(*parent, name, exact).value());
    json_ = std::move(changed);
    overridden_.push_back({key, folder});
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("--set {}: {}", assignment, error.what()));
  }
}

Json Config::given(std::string_view path) const {
  const Json* value = json_.get();
  for (std::size_t begin = 0; begin <= path.size();) {
    const std::string_view name = path.substr(begin, path.find('.', begin) - begin);
    const std::optional<std::string> key = key_like(*value, name);
    if (!key) return nullptr;
    value = &(*value)[*key];
    begin += name.size() + 1;
  }
  return *value;
}

const Config::Override* Config::override_of(std::string_view path) const {
  const auto related = [&](const Override& each) {
    const std::string a = each.key + ".";
    const std::string b = std::string(path) + ".";
    return same_name(a.substr(0, b.size()), b.substr(0, a.size()));
  };
  const auto found = std::find_if(overridden_.rbegin(), overridden_.rend(), related);
  return found == overridden_.rend() ? nullptr : &*found;
}

}  // namespace troupe

#include "config_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "encoding.h"
#include "spelling.h"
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

/// The member or element that one part of a dotted key names; a missing member is added.
Json& child(Json& parent, const std::string& name) {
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
  for (auto member = parent.begin(); member != parent.end(); ++member) {
    if (same_name(member.key(), name)) return *member;
  }
  return parent[name];
}

}  // namespace

Config::Config(Json json, std::string source)
    : json_(std::make_shared<Json>(std::move(json))), source_(std::move(source)) {}

Config Config::load(const std::filesystem::path& file) {
  std::string text;
  try {
    text = decode_text(read_limited(file));
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("{}: {}", file.string(), error.what()));
  }
  Config config = parse(text, file.string());
  config.folder_ = file.parent_path();
  return config;
}

Config Config::parse(std::string_view text, std::string source) {
  try {
    if (text.find_first_not_of(" \t\n") == std::string_view::npos) throw ConfigError("it is empty");
    Json json = parse_json(text);
    if (!json.is_object()) throw ConfigError("a config is a JSON object, not " + excerpt(json));
    return {std::move(json), source};
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("{}: {}", source, error.what()));
  }
}

void Config::set(std::string_view assignment) {
  try {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string_view::npos) throw ConfigError("it must have the form KEY=VALUE");
    const std::string key(trim(assignment.substr(0, equals)));
    if (std::ranges::count(key, '.') >= 32) throw ConfigError("the key has too many parts");

    auto changed = std::make_shared<Json>(*json_);
    Json* target = changed.get();
    for (std::size_t begin = 0; begin <= key.size();) {
      const std::size_t end = std::min(key.find('.', begin), key.size());
      target = &child(*target, key.substr(begin, end - begin));
      begin = end + 1;
    }
    *target = parse_value(trim(assignment.substr(equals + 1)));
    json_ = std::move(changed);
    overridden_.push_back(key);
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("--set {}: {}", assignment, error.what()));
  }
}

bool Config::is_overridden(std::string_view path) const {
  const auto related = [&](std::string_view key) {
    const std::string a = std::string(key) + ".";
    const std::string b = std::string(path) + ".";
    return same_name(a.substr(0, b.size()), b.substr(0, a.size()));
  };
  return std::ranges::any_of(overridden_, related);
}

}  // namespace troupe

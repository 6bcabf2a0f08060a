#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "json.h"

namespace troupe {

/// A config as it was written, before any option is read from it.
class Config {
 public:
  /// Throws `ConfigError`, naming the file.
  static Config load(const std::filesystem::path& file);
  /// `source` stands for the file's name in messages.
  static Config parse(std::string_view text, std::string source);

  /// Applies "dotted.key=VALUE", where VALUE is JSON or a bare string. A null restores the default.
  void set(std::string_view assignment);

  const Json& json() const { return *json_; }
  const std::string& source() const { return source_; }
  /// What paths in it are relative to. Empty for the working folder.
  const std::filesystem::path& folder() const { return folder_; }
  bool has_overrides() const { return !overridden_.empty(); }
  /// Whether `set` touched the value at a dotted path.
  bool is_overridden(std::string_view path) const;

 private:
  Config(Json json, std::string source);

  std::shared_ptr<const Json> json_;
  std::string source_;
  std::filesystem::path folder_;
  std::vector<std::string> overridden_;
};

}  // namespace troupe

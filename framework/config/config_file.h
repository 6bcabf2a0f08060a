#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "json.h"

namespace troupe {

/// Resolves a path that a user wrote against a folder. The path may start with "~/".
std::filesystem::path path_from(const std::filesystem::path& folder, std::string path);

/// The first key of an object that repeats an earlier one in another letter case.
std::optional<std::string> key_given_twice(const Json& object);

/// Objects merge key by key, a null drops what was there, and anything else replaces it. Throws
/// `ConfigError` for a key that is given twice.
void lay_over(Json& base, const Json& changes);

/// A config as it was written, laid over those that it extends, before any option is read from it.
class Config {
 public:
  /// Throws `ConfigError`, naming the file.
  static Config load(const std::filesystem::path& file);
  /// `source` stands for the file's name in messages. Paths are relative to `folder`.
  static Config parse(std::string_view text, const std::string& source,
                      const std::filesystem::path& folder = {});

  /// Applies "dotted.key=VALUE", where VALUE is JSON or a bare string. A null restores the default.
  /// A path in it starts from `folder`.
  void set(std::string_view assignment, const std::filesystem::path& folder = {});

  const Json& json() const { return *json_; }
  /// The value at a dotted path, in whatever letter case it was written. Null if there is none.
  Json given(std::string_view path) const;
  const std::string& source() const { return files_.front().source; }
  /// The file that gives the value at a dotted path, or else the config's own.
  const std::string& source_of(std::string_view path) const { return file_of(path).source; }
  /// The folder that a path at this key is relative to. It is empty for the working folder.
  std::filesystem::path folder_of(std::string_view path) const;
  /// The config file's own folder, then those of the files that it extends.
  std::vector<std::filesystem::path> folders() const;
  bool has_overrides() const { return !overridden_.empty(); }
  /// Whether `set` touched the value at a dotted path.
  bool is_overridden(std::string_view path) const { return override_of(path) != nullptr; }

  const char* changed_by = "on the command line";  ///< For messages about such a value.

 private:
  struct File {
    std::string source;
    std::filesystem::path folder;
    std::shared_ptr<const Json> json;
  };

  struct Override {
    std::string key;
    std::filesystem::path folder;
  };

  Config() = default;
  /// Returns the last override that touched the value, or null.
  const Override* override_of(std::string_view path) const;
  void add_file(std::string_view text, const std::string& source,
                const std::filesystem::path& folder);
  const File& file_of(std::string_view path) const;

  std::shared_ptr<const Json> json_;
  std::vector<File> files_;  ///< Each overrules those after it.
  std::vector<Override> overridden_;
};

}  // namespace troupe

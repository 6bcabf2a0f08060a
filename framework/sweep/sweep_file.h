#pragma once

#include <nlohmann/json.hpp>

#include "config_file.h"
#include "files.h"

namespace troupe {

/// What a sweep file asks for; docs/sweeps.md has its keys.
struct Sweep {
  static constexpr std::int64_t kMostTrials = 1000;
  /// Throws `ConfigError`. The same file always gives the same trials.
  static Sweep read(const Path& file);

  /// The base config with one trial's settings.
  Config config_with(const Json& settings) const;

  Config base;
  std::vector<Json> trials;  ///< Each trial's values, by dotted key.
  std::vector<std::int64_t> seeds;
  std::string score;
  bool lower_is_better;
  std::int64_t episodes;
  Path folder;  ///< The sweep file's folder, which its paths are relative to.
};

}  // namespace troupe

#pragma once

#include "experiment.h"
#include "sweep_file.h"
#include "trust.h"

namespace troupe {

/// One setting of a sweep, and how its seeds did.
struct Trial {
  std::string name;  ///< The name of its folder.
  Json settings;
  int threads = 0;  ///< The threads of each of its runs; 0 if its config was refused.
  Allowed code;     ///< The plug-ins and modules that its config names.
  ChangeRules change_rules;
  std::map<std::int64_t, double> scores;  ///< By seed.
  std::string failure;                    ///< The first failure, if any.
};

/// The folder of a sweep, which one process holds at a time.
class SweepFolder {
 public:
  /// Checks every trial's config, and takes up what the folder already has of them. Throws
  /// `ConfigError`, and writes nothing, if none can run or the folder holds something else.
  SweepFolder(const Path& path, const Sweep& sweep, int threads, const Catalog& catalog,
              const Notice& notice);

  const Folder& folder() const { return folder_.value(); }
  // These two paths are relative to the folder.
  static Path config_of(const Trial& trial) { return Path(trial.name) / "experiment.json"; }
  static Path run_of(const Trial& trial, std::int64_t seed) {
    return Path(trial.name) / ("seed-" + std::to_string(seed));
  }

  std::vector<Trial> trials;

 private:
  std::optional<Folder> folder_;
  FolderLock lock_;
};

}  // namespace troupe

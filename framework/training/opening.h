// From what a user asks for to a session. The command and the library both come through here.
#pragma once

#include "catalog.h"
#include "session.h"

namespace troupe {

/// A config that has been read and checked. Nothing is written until `open` is called.
struct Opening {
  ExperimentPtr experiment;
  /// With `has_workers`, a run that is over starts all the same, so that it can dismiss them.
  std::function<Session(bool has_workers)> open;
};

struct NewRun {
  std::optional<std::string>
      out;           ///< By default a new folder under runs/, which starts with `name`.
  std::string name;  ///< If it is empty, the agent's type stands in.
  bool resume_if_exists = false;
  std::optional<WeightsChoice> from;
};

/// Applies changes as for --set.
Config with_settings(const Config& written, const std::vector<std::string>& settings);

Opening read_new_run(Config config, const NewRun& run, const Catalog& catalog,
                     ReadingContext context);
Opening read_stored_run(const std::string& run, const std::vector<std::string>& settings,
                        const Allowed& allowed, const Catalog& catalog,
                        const ReadingContext& context);

}  // namespace troupe

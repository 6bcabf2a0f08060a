// Where a run came from, and which code it ran: its provenance.json.
#pragma once

#include <map>
#include <optional>

#include "checkpoint_file.h"
#include "experiment.h"
#include "files.h"

namespace troupe {

struct Provenance {
  /// A plug-in or a Python module of the user's.
  struct Code {
    std::string file;  ///< Relative to the run.
    std::string digest;
  };
  /// The weights that `train --from` started with.
  struct Source {
    std::string run, weights;
    std::int64_t steps;
  };

  /// Describes an experiment that this user is about to train in `folder`.
  static Provenance of(const Experiment& experiment, const Path& folder,
                       std::optional<Source> from);
  /// Throws `ConfigError` if the text is not that of a provenance.json.
  static Provenance parse(std::string_view bytes);
  std::string text() const;

  /// Returns a config of the run with its paths updated, where the files that they name have been
  /// moved or copied along with the run.
  Json relocated(Json config, const Path& folder) const;
  CodeDigests digests() const;

  std::string user;  ///< See `own_user_mark`.
  /// For each config key that takes paths, maps each path to its form relative to the run.
  std::map<std::string, std::map<std::string, std::string>> paths;
  std::map<std::string, Code> code;  ///< By a name such as "module task".
  std::optional<Source> from;
};

/// Names each piece of the experiment's code that has another digest in `before`.
std::vector<std::string> changed_code(const CodeDigests& before, const Experiment& experiment);

/// A random mark that tells this user's runs from others'. It is made on first use, and kept in
/// ~/.local/state/troupe, or under $XDG_STATE_HOME.
std::string own_user_mark();

std::string digest_of_file(const Path& file);

}  // namespace troupe

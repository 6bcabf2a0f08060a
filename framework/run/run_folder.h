// The files of a run folder, and how to read one; docs/run-folder.md describes them.
#pragma once

#include <optional>
#include <string>

#include "checkpoint_file.h"
#include "config_file.h"
#include "files.h"
#include "provenance.h"

namespace troupe {

constexpr const char* kConfigFile = "config.json";
constexpr const char* kProvenanceFile = "provenance.json";
constexpr const char* kMetricsFile = "metrics.jsonl";
constexpr const char* kVariablesFile = "variables.jsonl";
constexpr const char* kEvaluationsFile = "evaluations.jsonl";
constexpr const char* kStatusFile = "status.json";
constexpr const char* kSummaryFile = "summary.json";
/// An empty file that shows that the run has had a checkpoint, even after those are deleted.
constexpr const char* kSavedMark = ".saved";
constexpr const char* kCheckpointsFolder = "checkpoints";
/// The prefix of an evaluation's keys where they are shown beside the metrics.
constexpr const char* kEvaluationPrefix = "evaluation/";
/// The prefix of the step number in the name of a checkpoint that `checkpoint.keep` keeps.
constexpr std::string_view kNumberedPrefix = "step-";

/// The path within a run folder of the checkpoint with a name such as "last".
Path checkpoint_file(const std::string& name);

/// Returns the JSON object in a file, or an empty object if the file holds none.
Json object_in_file(const Folder& folder, const Path& name);

/// As `Config::load`, but the paths in a run's own config.json follow the run if it has moved.
Config load_config(const Path& file);

/// Reads a run folder, whether or not a process is training in it.
class RunReader {
 public:
  /// Throws `ConfigError` unless the folder holds a run.
  explicit RunReader(const Path& path);
  explicit RunReader(Folder folder);
  static bool holds_run(const Path& path);

  const Folder& folder() const { return folder_; }
  const Path& path() const { return folder_.path(); }
  /// Unset for a run of release 0.1.
  const std::optional<Provenance>& provenance() const { return provenance_; }

  /// Reads config.json or, if that is lost, the config in the newest checkpoint. Its paths follow
  /// the run if that has moved.
  Config config() const;
  /// The same for the config in one of its checkpoints.
  Json config_in(const Checkpoint& checkpoint) const;

  /// Lists the run's checkpoints, such as "best", "last" and "step-2000".
  std::vector<std::string> checkpoint_names() const;
  /// Unset if there is no such checkpoint. Throws as `read_checkpoint` does.
  std::optional<Checkpoint> checkpoint(const std::string& name) const;
  /// The last checkpoint or, with a notice if that is damaged, the one before it. Unset if there is
  /// none; throws if all are damaged.
  std::optional<Checkpoint> newest_checkpoint(const Notice& notice) const;

 private:
  /// Adds the keys that a stored config lacks, and updates its paths if the run has moved.
  Json up_to_date(Json config) const;

  Folder folder_;
  std::optional<Provenance> provenance_;
};

}  // namespace troupe

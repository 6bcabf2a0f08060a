#pragma once

#include <deque>
#include <nlohmann/json.hpp>

#include "json.h"
#include "log_tail.h"

namespace troupe {

/// What a run folder says so far. Nothing in it is trusted to be well formed.
struct ViewedRun {
  ViewedRun(std::size_t number, const Path& path);
  /// Returns whether its curves or its config have changed.
  bool refresh();
  /// Whether it met one of its stop conditions.
  bool has_finished() const;

  std::size_t id;
  Path folder;
  std::string name;
  /// "running"; "stalled" if it has no summary and has gone quiet; or else its stop_reason.
  std::string state;
  std::string problem;                        ///< What could not be read.
  std::map<std::string, std::string> config;  ///< JSON by dotted key.
  Json status = Json::object(), summary = Json::object();
  LogTail metrics, evaluations;

 private:
  std::string config_text_;
};

/// Runs that differ in the seed, and in nothing else.
struct RunGroup {
  std::size_t id() const { return runs.front()->id; }

  std::vector<const ViewedRun*> runs;
  std::string name;
  std::string detail;  ///< What sets it apart, if that is short.
};

/// The runs at some paths. A path is a run, or holds runs up to three levels down.
class RunSet {
 public:
  static constexpr std::size_t kMostRuns = 1000;

  /// Throws `ConfigError` for a path without any run.
  explicit RunSet(std::vector<Path> paths);
  RunSet(const RunSet&) = delete;
  RunSet& operator=(const RunSet&) = delete;

  /// Finds new runs too. A run keeps its id, which is its index.
  void refresh();
  const std::deque<ViewedRun>& runs() const { return runs_; }
  const std::vector<RunGroup>& groups() const { return groups_; }
  /// The keys of the config on which the groups disagree.
  const std::vector<std::string>& differing_keys() const { return differing_keys_; }
  /// Grows whenever a curve or a group changes.
  std::int64_t revision() const { return revision_; }

 private:
  void name_runs();
  void form_groups();

  std::vector<Path> paths_;
  std::map<Path, std::size_t> ids_;  ///< By canonical path.
  std::deque<ViewedRun> runs_;
  std::vector<RunGroup> groups_;
  std::vector<std::string> differing_keys_;
  std::int64_t revision_ = 0;
};

}  // namespace troupe

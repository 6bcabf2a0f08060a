// For a program that links Troupe::troupe and uses a run that has been trained.
#pragma once

#include <memory>
#include <optional>

#include "troupe/registry.h"
#include "troupe/trained_policy.h"

namespace troupe {

/// Which weights of a run to use, and how to load them.
struct WeightsRequest {
  std::string weights = "last";       ///< As for --weights.
  std::optional<std::int64_t> task;   ///< As for --task.
  std::vector<std::string> settings;  ///< Each as for --set.
  std::vector<std::string> allow;     ///< Each as for --allow.
  /// These two are as in `RunRequest`.
  std::function<void(Registry&)> add;
  std::function<void(const std::string&)> on_notice;
  std::optional<std::string> player;  ///< Whose policy to take, in a game that has several.
};

struct EvaluationRequest : WeightsRequest {
  std::int64_t episodes = 100;
  std::optional<std::int64_t> seed;
  bool sample = false;
  /// It gets the number of episodes that have ended, after every step. An exception in it ends the
  /// evaluation, and `evaluate` then throws that.
  std::function<void(std::int64_t)> on_progress;
  std::optional<std::string> opponent;  ///< As for --opponent.
};

/// A run folder. Each method reads the folder anew, prints nothing, and throws `ConfigError` for a
/// wrong request or `Error` if it fails.
class StoredRun {
 public:
  /// Throws `ConfigError` unless the folder holds a run.
  explicit StoredRun(std::string folder);

  /// These give JSON: the config with every default filled in, and summary.json, which is an empty
  /// object until the run has ended.
  std::string config() const;
  std::string summary() const;
  /// The whole lines of metrics.jsonl and of evaluations.jsonl.
  std::vector<std::string> metrics() const;
  std::vector<std::string> evaluations() const;
  /// The SVG that `troupe plot --metric` draws.
  std::string plot(const std::string& metric = "mean_return") const;

  /// Gives what `troupe eval --json` prints.
  std::string evaluate(const EvaluationRequest& request = {}) const;
  /// These write what `troupe export` does.
  void export_onnx(const std::string& file, const WeightsRequest& request = {},
                   bool sample = false) const;
  void export_policy(const std::string& file, const WeightsRequest& request = {}) const;
  std::unique_ptr<TrainedPolicy> policy(const WeightsRequest& request = {}) const;

 private:
  std::string folder_;
};

}  // namespace troupe

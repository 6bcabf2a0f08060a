// Steps as Examples with RLDS's names; docs/recorded-data.md has the format.
#pragma once

#include <map>

#include "example.h"
#include "rollout.h"
#include "tfrecord.h"

namespace troupe {

/// For each of our names that training reads, the name in the files.
using FeatureNames = std::map<std::string, std::string>;
/// Returns the default names, with each of ours mapped to itself.
FeatureNames our_feature_names(const EnvSetup& env);

struct RecordedStep {
  /// One row of `observed_columns`. Only the newest frame of a stack is recorded.
  std::span<const HostTensor> seen;
  const HostTensor* action;  ///< In the environment's units; null on an episode's last record.
  float reward;
  bool is_first, is_terminal;
  bool ends_task;  ///< Whether the action leads to a real ending.
};
std::string encode_step(const EnvSetup& env, const RecordedStep& step);

/// Turns one file into rows to learn from: `observed_columns` with the frames stacked, then the
/// action as an agent would have chosen it.
class StepReader {
 public:
  static Columns row_columns(const EnvSetup& env);

  /// `env` must outlive the reader.
  StepReader(const std::string& path, const EnvSetup& env, const FeatureNames& names);

  /// Appends up to `count` rows, fewer only at the end of the file, and gives their number. An
  /// `Error` names the file and the offset.
  std::size_t read(std::size_t count, std::vector<std::byte>& rows);

 private:
  /// Returns false for a record without an action.
  bool decode(std::string_view record);
  void read_checked(const std::string& name, const Space& space, HostTensor& to) const;
  void read_action();
  std::int64_t integer(const std::string& name, std::int64_t if_absent) const;

  const EnvSetup* env_;
  TfRecordReader records_;
  std::vector<std::string> names_;  ///< For each column of a row.
  std::string is_first_, is_last_;
  ExampleView example_;
  Table frames_, row_;
  TensorType action_type_;
  Space mask_space_;
  bool starts_episode_ = true;
};

}  // namespace troupe

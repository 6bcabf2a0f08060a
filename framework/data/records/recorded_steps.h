// Steps as Examples with RLDS's names; docs/recorded-data.md has the format.
#pragma once

#include <map>

#include "example.h"
#include "rollout.h"
#include "tfrecord.h"
#include "troupe/resident_step.h"

namespace troupe {

/// For each of our names that training reads, the name in the files.
using FeatureNames = std::map<std::string, std::string>;
/// Returns the default names, with each of ours mapped to itself.
FeatureNames our_feature_names(const EnvSetup& env, bool with_rewards = false);

struct RecordedStep {
  /// One row of `observed_columns`. Only the newest frame of a stack is recorded.
  std::span<const HostTensor> seen;
  const HostTensor* action;  ///< In the environment's units; null on an episode's last record.
  float reward;
  bool is_first, is_terminal;
  bool ends_task;  ///< Whether the action leads to a real ending.
};
std::string encode_step(const EnvSetup& env, const RecordedStep& step);

/// Set where whole transitions are read. It says how their returns are measured.
using RewardReading = std::optional<detail::Discounting>;

/// Turns one file into rows to learn from: `observed_columns` with the frames stacked, then the
/// action as an agent would have chosen it. A whole transition goes on with whether it is its
/// episode's first, its reward, whether it is terminal, the return so far, and what was seen next.
class StepReader {
 public:
  static Columns row_columns(const EnvSetup& env, bool with_rewards = false);

  /// `env` must outlive the reader.
  StepReader(const std::string& path, const EnvSetup& env, const FeatureNames& names,
             RewardReading rewards = {});

  /// Appends up to `count` rows, fewer only at the end of the file, and gives their number. An
  /// `Error` names the file and the offset.
  std::size_t read(std::size_t count, std::vector<std::byte>& rows);

 private:
  /// A step that has been read, and waits for the record after it.
  struct Pending {
    std::vector<std::byte> row;
    bool first = false, terminal = false;
    float reward = 0;
  };

  /// Returns whether it has appended a row.
  bool decode(std::string_view record, std::vector<std::byte>& rows);
  void read_observation(bool first);
  bool take_transition(bool first, bool is_last, std::vector<std::byte>& rows);
  bool finish_pending(bool has_next, std::vector<std::byte>& rows);
  void read_checked(const std::string& name, const Space& space, HostTensor& to) const;
  void read_action();
  std::int64_t integer(const std::string& name, std::int64_t if_absent) const;

  const EnvSetup* env_;
  TfRecordReader records_;
  std::vector<std::string> names_;  ///< For each column of a row.
  std::string is_first_, is_last_, reward_, discount_, is_terminal_;
  RewardReading rewards_;
  Pending pending_;
  double return_ = 0;
  ExampleView example_;
  Table frames_, row_;
  TensorType action_type_;
  Space mask_space_;
  bool starts_episode_ = true;
};

/// Fills a rollout of one step from as many such rows as it has environments. For whole
/// transitions, `returns` gets the discounted return of each.
void unpack_steps(const EnvSetup& env, std::span<const std::byte> rows, Rollout& rollout,
                  HostTensor* returns);

}  // namespace troupe

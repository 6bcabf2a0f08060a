#pragma once

#include <atomic>

#include "recorded_steps.h"
#include "troupe/options.h"

namespace troupe {

/// The config's "data" section.
struct DataSettings {
  static DataSettings read(const Options& options, const EnvSetup& env, std::int64_t threads,
                           bool with_rewards = false);

  /// The files that the paths and patterns name, each once. Throws `ConfigError` if one names none.
  std::vector<std::string> find_files() const;

  std::vector<std::string> paths;
  FeatureNames features;
  std::int64_t readers = 1;
  std::int64_t min_after_dequeue = 0;
  std::int64_t capacity = 1;
  /// The readers take turns on the consumer's thread, rather than race on their own.
  bool reproducible = false;
  RewardReading discounting;
  /// If set, it gives one more file, which it may have to make first.
  std::function<std::string()> converted;
};

/// Reads files of recorded steps, in a new order each epoch, through a shuffling queue. Its memory
/// does not depend on their size.
class StepPipeline {
 public:
  /// The queue empties at the end of each epoch, so restoring a position rereads at most one epoch.
  struct Position {
    std::int64_t epoch = 0;
    std::int64_t rows = 0;  ///< The rows taken in that epoch.
    std::uint64_t data =
        0;  ///< A digest of the files' sizes and of what decides the order of the rows.
  };

  /// If `start` is from other data, its epoch counts as over. Without `epochs` it never ends. `env`
  /// must outlive the pipeline.
  StepPipeline(const DataSettings& settings, const EnvSetup& env,
               std::optional<std::int64_t> epochs, Random random, Position start);
  ~StepPipeline();

  std::size_t row_bytes() const { return row_bytes_; }
  /// Fills `batch` with rows of `StepReader`, and gives their number: fewer only after the last
  /// epoch. Throws what a reader threw. Once `halt` is set it may give 0, and is then of no further
  /// use.
  std::size_t next(std::span<std::byte> batch, const std::atomic<bool>* halt = nullptr);
  Position position() const { return position_; }

 private:
  class Epoch;

  DataSettings settings_;
  const EnvSetup* env_;
  std::vector<std::string> files_;
  std::optional<std::int64_t> epochs_;
  Random random_;
  std::size_t row_bytes_;
  Position position_;
  std::unique_ptr<Epoch> epoch_;
};

}  // namespace troupe

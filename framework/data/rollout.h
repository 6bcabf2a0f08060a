#pragma once

#include <span>
#include <string>
#include <vector>

#include "device.h"
#include "env_setup.h"
#include "host_tensor.h"

namespace troupe {

/// One kind of value that is kept for each step of each environment.
struct Column {
  TensorType rows(std::int64_t count) const;

  std::string name;
  TensorType row;
};
using Columns = std::vector<Column>;

/// What an environment shows: its fields, stacked, then the mask if it has one.
Columns observed_columns(const EnvSetup& env);

/// A tensor of [rows, ...] for each of some columns.
using Table = std::vector<HostTensor>;
Table make_table(const Columns& columns, std::int64_t rows);
std::size_t row_bytes(const Columns& columns);

/// For each column of a table, its mirror on a device or null. A copy of the table has none.
struct Mirrors {
  Mirrors() = default;
  Mirrors(const Mirrors& /*other*/) {}
  Mirrors(Mirrors&&) = default;
  Mirrors& operator=(Mirrors&&) = default;
  Mirrors& operator=(const Mirrors& /*other*/) {
    columns.clear();
    return *this;
  }

  Mirror* at(std::size_t column) const { return columns.empty() ? nullptr : columns[column].get(); }

  std::vector<std::unique_ptr<Mirror>> columns;
};

/// Consecutive steps of one actor's environments, as raw values in time-major rows.
struct Rollout {
  /// The columns of `acted`. Any further outputs of the agent follow.
  enum Acted : std::uint8_t { kAction, kLogProb, kReward, kTerminated, kTruncated, kOutputs };
  static Columns acted_columns(const TensorType& action, const Columns& outputs = {});

  Rollout() = default;
  Rollout(const Columns& seen_columns, const TensorType& action, std::int64_t step_count,
          std::int64_t env_count, const Columns& outputs = {});
  Rollout(const Rollout&) = default;
  Rollout(Rollout&&) = default;
  Rollout& operator=(const Rollout&) = default;
  Rollout& operator=(Rollout&&) = default;
  ~Rollout() { mirrors.columns.clear(); }

  /// Copies all of `rows` into a table's column, from its row `row` on.
  static void put(HostTensor& column, std::int64_t row, const HostTensor& rows);
  /// Keeps row `source_row` of `now` as the final observation of the step in `row`.
  void add_final(std::int64_t row, const Table& now, std::int64_t source_row);
  /// Truncates the episodes that went on after the steps in these rows, with what was seen next as
  /// their end.
  void truncate_episodes(std::int64_t first_row, std::int64_t count);
  void clear_finals();
  /// The fraction of continuous action values that lie at a bound, which is -1 or 1.
  double share_at_bounds() const;
  /// Starts to upload the large columns of `seen` beside the work of a device, which must be the
  /// same each time. Once that has been done, it must be done whenever they change.
  void send_ahead(Device& device);

  Mirrors mirrors;  ///< They mirror `seen`, and come first so that an assignment frees them first.
  std::int64_t steps = 0;
  std::int64_t envs = 0;
  /// What the agent saw before each step, and after the last: (steps + 1) * envs rows. After the
  /// end of an episode this is the start of the next one.
  Table seen;
  Table acted;  ///< steps * envs rows.
  /// The final observations of episodes that were truncated and not terminated, which returns are
  /// bootstrapped from; with hindsight, those of all episodes. `final_rows` has their rows in
  /// `acted`, ascending, and `finals` has the bytes of each column.
  std::vector<std::int64_t> final_rows;
  std::vector<std::vector<std::byte>> finals;
  /// In a game, the stream that each of the `envs` columns continues. One may fill several, in
  /// order.
  std::vector<std::int32_t> streams;
};

}  // namespace troupe

#include "rollout.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace troupe {

TensorType Column::rows(std::int64_t count) const {
  TensorType type = row;
  type.shape.insert(type.shape.begin(), count);
  return type;
}

Columns observed_columns(const EnvSetup& env) {
  Columns columns;
  for (const Field& field : env.fields) columns.push_back({field.label(), field.stacked});
  if (env.mask_size > 0) columns.push_back({"action_mask", {DType::u8, {env.mask_size}}});
  return columns;
}

Table make_table(const Columns& columns, std::int64_t rows) {
  Table table;
  for (const Column& column : columns) table.emplace_back(column.rows(rows));
  return table;
}

std::size_t row_bytes(const Columns& columns) {
  std::size_t bytes = 0;
  for (const Column& column : columns) bytes += column.row.bytes();
  return bytes;
}

Columns Rollout::acted_columns(const TensorType& action, const Columns& outputs) {
  Columns columns{{"action", action}, {"log_prob"}, {"reward"}, {"terminated"}, {"truncated"}};
  columns.insert(columns.end(), outputs.begin(), outputs.end());
  return columns;
}

Rollout::Rollout(const Columns& seen_columns, const TensorType& action, std::int64_t step_count,
                 std::int64_t env_count, const Columns& outputs)
    : steps(step_count),
      envs(env_count),
      seen(make_table(seen_columns, (steps + 1) * envs)),
      acted(make_table(acted_columns(action, outputs), steps * envs)),
      finals(seen_columns.size()) {}

void Rollout::put(HostTensor& column, std::int64_t row, const HostTensor& rows) {
  std::memcpy(column.bytes.data() + row * (rows.bytes.size() / rows.type.shape[0]),
              rows.bytes.data(), rows.bytes.size());
}

void Rollout::add_final(std::int64_t row, const Table& now, std::int64_t source_row) {
  const auto place = std::ranges::lower_bound(final_rows, row);
  for (std::size_t i = 0; i < now.size(); ++i) {
    const std::int64_t bytes = std::ssize(now[i].bytes) / now[i].type.shape[0];
    const auto from = now[i].bytes.begin() + source_row * bytes;
    finals[i].insert(finals[i].begin() + (place - final_rows.begin()) * bytes, from, from + bytes);
  }
  final_rows.insert(place, row);
}

void Rollout::truncate_episodes(std::int64_t first_row, std::int64_t count) {
  for (std::int64_t row = first_row; row < first_row + count; ++row) {
    float& truncated = acted[kTruncated].as<float>()[row];
    if (truncated != 0 || acted[kTerminated].as<float>()[row] != 0) continue;
    truncated = 1;
    add_final(row, seen, row + envs);
  }
}

void Rollout::send_ahead(Device& device) {
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (i == mirrors.columns.size()) mirrors.columns.push_back(device.mirror(seen[i].bytes));
    if (mirrors.columns[i]) mirrors.columns[i]->upload();
  }
}

double Rollout::share_at_bounds() const {
  const std::span<const float> actions = acted[kAction].as<float>();
  const auto count = std::ranges::count_if(actions, [](float x) { return std::abs(x) > 0.99F; });
  return static_cast<double>(count) / static_cast<double>(actions.size());
}

void Rollout::clear_finals() {
  final_rows.clear();
  for (std::vector<std::byte>& column : finals) column.clear();
}

}  // namespace troupe

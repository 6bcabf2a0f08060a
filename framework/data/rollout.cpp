#include "rollout.h"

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

Columns Rollout::acted_columns(const TensorType& action) {
  return {{"action", action}, {"log_prob"}, {"reward"}, {"terminated"}, {"truncated"}};
}

Rollout::Rollout(const Columns& seen_columns, const TensorType& action, std::int64_t step_count,
                 std::int64_t env_count)
    : steps(step_count),
      envs(env_count),
      seen(make_table(seen_columns, (steps + 1) * envs)),
      acted(make_table(acted_columns(action), steps * envs)),
      finals(seen_columns.size()) {}

void Rollout::put(HostTensor& column, std::int64_t step, const HostTensor& rows) {
  std::memcpy(column.bytes.data() + step * rows.bytes.size(), rows.bytes.data(), rows.bytes.size());
}

void Rollout::add_final(const Table& now, std::int64_t step, int env) {
  final_rows.push_back(step * envs + env);
  for (std::size_t i = 0; i < now.size(); ++i) {
    const std::size_t bytes = now[i].bytes.size() / envs;
    const auto row = std::span(now[i].bytes).subspan(env * bytes, bytes);
    finals[i].insert(finals[i].end(), row.begin(), row.end());
  }
}

void Rollout::send_ahead(Device& device) {
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (i == mirrors.columns.size()) mirrors.columns.push_back(device.mirror(seen[i].bytes));
    if (mirrors.columns[i]) mirrors.columns[i]->upload();
  }
}

void Rollout::clear_finals() {
  final_rows.clear();
  for (std::vector<std::byte>& column : finals) column.clear();
}

}  // namespace troupe

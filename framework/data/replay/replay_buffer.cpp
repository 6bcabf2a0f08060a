#include "replay_buffer.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "rows.h"
#include "troupe/bytes.h"

namespace troupe {

Columns ReplayBuffer::sample_columns(const EnvSetup& env, const Columns& states) {
  Columns columns{{"action", env.action_type()}, {"reward"}, {"discount"}, {"weight"}};
  for (const std::string prefix : {"", kNext}) {
    for (const Columns& seen : {observed_columns(env), states}) {
      for (const Column& column : seen) columns.push_back({prefix + column.name, column.row});
    }
  }
  return columns;
}

std::vector<ReplayBuffer::Part> ReplayBuffer::parts_of(const EnvSetup& env, const Columns& states) {
  std::vector<Part> parts;
  std::size_t offset = sizeof(Header) + env.action_type().bytes();
  const auto add = [&](const Column& column, std::size_t place) {
    const std::size_t frames = parts.size() < env.fields.size() ? env.frame_stack : 1;
    parts.push_back({offset, column.row.size() / frames, size_of(column.row.dtype), frames, place});
    offset += column.row.bytes() / frames;
  };
  for (const Column& column : observed_columns(env)) add(column, parts.size());
  for (const Column& column : states) add(column, parts.size() + 1);  // "first" lies between
  return parts;
}

std::size_t ReplayBuffer::record_bytes(const EnvSetup& env, const Columns& states) {
  const Part last = parts_of(env, states).back();
  return last.offset + last.elements * last.element_bytes;
}

double ReplayBuffer::memory_needed(const EnvSetup& env, const ReplaySettings& settings,
                                   const Columns& states) {
  // Priorities take up to four doubles a slot, and their copies in checkpoints some more.
  const std::size_t each =
      record_bytes(env, states) + sizeof(std::uint32_t) + (settings.prioritized ? 48 : 0);
  return static_cast<double>(settings.buffer_size) * static_cast<double>(each) +
         static_cast<double>(settings.batch_size) *
             static_cast<double>(row_bytes(sample_columns(env, states)));
}

ReplayBuffer::ReplayBuffer(const EnvSetup& env, const ReplaySettings& settings, double gamma,
                           std::int64_t envs, Sequences sequences)
    : env_(&env),
      settings_(settings),
      gamma_(gamma),
      sequences_(std::move(sequences)),
      parts_(parts_of(env, sequences_.states)),
      log_(record_bytes(env, sequences_.states), settings.buffer_size),
      latest_(envs, -1),
      drawn_(settings.batch_size),
      drawn_priorities_(settings.batch_size),
      frames_(env.frame_stack) {}

ReplayBuffer::Header ReplayBuffer::header(std::int64_t number) const {
  Header result{};
  std::memcpy(&result, log_[number], sizeof result);
  return result;
}

std::byte* ReplayBuffer::append(const Header& header, float priority) {
  const std::int64_t number = log_.end();
  std::byte* record = log_.append();
  std::memcpy(record, &header, sizeof header);
  if (slot(number) >= ahead_.size()) ahead_.resize(slot(number) + 1);
  ahead_[slot(number)] = 0;
  if (header.back > 0 && number - header.back >= log_.begin())
    ahead_[slot(number - header.back)] = header.back;
  if (settings_.prioritized) priorities_.set(slot(number), header.back > 0 ? priority : 0);
  return record;
}

void ReplayBuffer::store_frame(std::byte* record, std::size_t part, const std::byte* stack) const {
  const auto [offset, elements, element_bytes, frames, column] = parts_[part];
  copy_strided(record + offset, 1, stack + (frames - 1) * element_bytes, frames, elements,
               element_bytes);
}

void ReplayBuffer::add(const Rollout& rollout, std::int64_t first_env) {
  replaced_priorities_.clear();
  highest_at_last_add_ = highest_priority_;
  const auto acted = [&](Rollout::Acted column, std::int64_t row) {
    return rollout.acted[column].as<float>()[row];
  };
  const std::span<const float> first =
      rollout.seen[parts_.size() - sequences_.states.size()].as<float>();
  if (first_env + rollout.envs > std::ssize(latest_)) latest_.resize(first_env + rollout.envs, -1);
  for (std::int64_t index = 0; index < rollout.steps * rollout.envs; ++index) {
    // A stream's columns follow each other in time, so those go in one after another.
    const bool by_column = !rollout.streams.empty();
    const std::int64_t row =
        by_column ? index % rollout.steps * rollout.envs + index / rollout.steps : index;
    const std::int64_t column = row % rollout.envs;
    std::int64_t& latest = latest_.at(first_env + (by_column ? rollout.streams[column] : column));
    if (first[row] != 0 || latest < 0) {
      latest = log_.end();
      std::byte* start = append({}, 0);
      for (std::size_t i = 0; i < parts_.size(); ++i)
        store_frame(start, i, row_in(rollout.seen[parts_[i].column], row));
    }

    const bool terminated = acted(Rollout::kTerminated, row) != 0;
    const bool cut_short = !terminated && acted(Rollout::kTruncated, row) != 0;
    // A way back that is longer than the buffer leads out of it, however it is shortened.
    const auto back =
        static_cast<std::uint32_t>(std::min(log_.end() - latest, settings_.buffer_size));
    latest = terminated || cut_short ? -1 : log_.end();
    std::byte* record = append({back, acted(Rollout::kReward, row), terminated}, highest_priority_);
    std::memcpy(record + sizeof(Header), row_in(rollout.acted[Rollout::kAction], row),
                env_->action_type().bytes());
    const auto final = std::ranges::lower_bound(rollout.final_rows, row);
    const bool has_final = final != rollout.final_rows.end() && *final == row;
    // After a real ending this may be the next episode's start, which a discount of 0 leaves
    // unused.
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const std::size_t stack_bytes =
          parts_[i].elements * parts_[i].element_bytes * parts_[i].frames;
      store_frame(record, i,
                  has_final ? &rollout.finals[parts_[i].column]
                                             [(final - rollout.final_rows.begin()) * stack_bytes]
                            : row_in(rollout.seen[parts_[i].column], row + rollout.envs));
    }
  }
}

std::vector<std::byte> ReplayBuffer::state() const {
  std::vector<float> priorities;
  for (std::int64_t number = log_.end(); settings_.prioritized && number-- > log_.begin();) {
    priorities.push_back(priorities_[slot(number)]);
  }
  std::vector<std::byte> bytes;
  ByteWriter writer(bytes);
  writer.write(log_.begin());
  writer.write(log_.end());
  writer.write(latest_);
  writer.write(highest_priority_);
  writer.write(priorities);
  return bytes;
}

std::pair<std::int64_t, std::int64_t> ReplayBuffer::records_of(std::span<const std::byte> state) {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  ByteReader reader(state);
  reader.read(begin);
  reader.read(end);
  if (begin < 0 || end < begin || end > std::int64_t{1} << 60)
    throw Error("its replay has impossible bounds");
  return {begin, end};
}

void ReplayBuffer::restore(std::span<const std::byte> state, std::int64_t first) {
  const auto [begin, end] = records_of(state);
  const std::size_t envs = latest_.size();
  *this = ReplayBuffer(*env_, settings_, gamma_, 0, sequences_);
  log_ = RecordLog(log_.record_bytes(), settings_.buffer_size, first);
  ByteReader reader(state.subspan(sizeof begin + sizeof end));
  reader.read(latest_);
  reader.read(highest_priority_);
  reader.read(restored_priorities_);
  latest_.resize(envs, -1);
  restored_priorities_.resize(std::min<std::size_t>(restored_priorities_.size(), end - first));
  highest_at_last_add_ = highest_priority_;

  const auto is_priority = [](float value) { return std::isfinite(value) && value >= 0; };
  if (!is_priority(highest_priority_) || !std::ranges::all_of(restored_priorities_, is_priority) ||
      std::ranges::any_of(latest_,
                          [last = end - 1](std::int64_t number) { return number > last; })) {
    throw Error("its replay has impossible values");
  }
  for (std::int64_t& number : latest_) number = first == end ? -1 : number;
}

void ReplayBuffer::restore_record(std::span<const std::byte> record) {
  if (record.size() != log_.record_bytes()) throw Error("its records have another size");
  Header saved{};
  std::memcpy(&saved, record.data(), sizeof saved);
  float priority = highest_priority_;
  if (!restored_priorities_.empty()) {
    priority = restored_priorities_.back();
    restored_priorities_.pop_back();
  }
  std::ranges::copy(record, append(saved, priority));
}

}  // namespace troupe

#include "replay_buffer.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "troupe/bytes.h"

namespace troupe {
namespace {

/// Keeps a transition whose error is 0 from never being drawn again.
constexpr double kLeastError = 1e-6;

std::byte* row_in(HostTensor& column, std::int64_t row) {
  return column.bytes.data() + row * (column.bytes.size() / column.type.shape[0]);
}

const std::byte* row_in(const HostTensor& column, std::int64_t row) {
  return column.bytes.data() + row * (column.bytes.size() / column.type.shape[0]);
}

/// Copies `count` elements that lie `from_step` and `to_step` elements apart.
void copy_strided(std::byte* to, std::size_t to_step, const std::byte* from, std::size_t from_step,
                  std::size_t count, std::size_t element_bytes) {
  if (to_step == 1 && from_step == 1) {
    std::memcpy(to, from, count * element_bytes);
  } else if (element_bytes == 1) {
    for (std::size_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
  } else {
    for (std::size_t i = 0; i < count * element_bytes; i += element_bytes) {
      std::memcpy(to + i * to_step, from + i * from_step, element_bytes);
    }
  }
}

/// Four frames of pixels, the usual case, in a loop that compiles to vector instructions.
[[gnu::optimize("tree-vectorize")]] void interleave_four(std::byte* __restrict to,
                                                         std::span<const std::byte* const> frames,
                                                         std::size_t offset, std::size_t count) {
  const std::byte* a = frames[0] + offset;
  const std::byte* b = frames[1] + offset;
  const std::byte* c = frames[2] + offset;
  const std::byte* d = frames[3] + offset;
  for (std::size_t i = 0; i < count; ++i) {
    to[4 * i] = a[i];
    to[4 * i + 1] = b[i];
    to[4 * i + 2] = c[i];
    to[4 * i + 3] = d[i];
  }
}

}  // namespace

Columns ReplayBuffer::sample_columns(const EnvSetup& env) {
  Columns columns{{"action", env.action_type()}, {"reward"}, {"discount"}, {"weight"}};
  for (const std::string prefix : {"", kNext}) {
    for (const Column& column : observed_columns(env))
      columns.push_back({prefix + column.name, column.row});
  }
  return columns;
}

std::vector<ReplayBuffer::Part> ReplayBuffer::parts_of(const EnvSetup& env) {
  std::vector<Part> parts;
  std::size_t offset = sizeof(Header) + env.action_type().bytes();
  for (const Column& column : observed_columns(env)) {
    const std::size_t frames = parts.size() < env.fields.size() ? env.frame_stack : 1;
    parts.push_back({offset, column.row.size() / frames, size_of(column.row.dtype), frames});
    offset += column.row.bytes() / frames;
  }
  return parts;
}

std::size_t ReplayBuffer::record_bytes(const EnvSetup& env) {
  const Part last = parts_of(env).back();
  return last.offset + last.elements * last.element_bytes;
}

double ReplayBuffer::memory_needed(const EnvSetup& env, const ReplaySettings& settings) {
  // Priorities take up to four doubles a slot, and their copies in checkpoints some more.
  const std::size_t each =
      record_bytes(env) + sizeof(std::uint32_t) + (settings.prioritized ? 48 : 0);
  return static_cast<double>(settings.buffer_size) * static_cast<double>(each) +
         static_cast<double>(settings.batch_size) *
             static_cast<double>(row_bytes(sample_columns(env)));
}

ReplayBuffer::ReplayBuffer(const EnvSetup& env, const ReplaySettings& settings, double gamma,
                           std::int64_t envs)
    : env_(&env),
      settings_(settings),
      gamma_(gamma),
      parts_(parts_of(env)),
      log_(record_bytes(env), settings.buffer_size),
      latest_(envs, -1),
      priorities_(settings.prioritized ? settings.buffer_size : 0),
      drawn_(settings.batch_size),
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
  const auto [offset, elements, element_bytes, frames] = parts_[part];
  copy_strided(record + offset, 1, stack + (frames - 1) * element_bytes, frames, elements,
               element_bytes);
}

void ReplayBuffer::add(const Rollout& rollout, std::int64_t first_env) {
  replaced_priorities_.clear();
  highest_at_last_add_ = highest_priority_;
  const auto acted = [&](Rollout::Acted column, std::int64_t row) {
    return rollout.acted[column].as<float>()[row];
  };
  const std::span<const float> first = rollout.seen[parts_.size()].as<float>();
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
        store_frame(start, i, row_in(rollout.seen[i], row));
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
    const std::size_t finals =
        cut_short ? std::ranges::lower_bound(rollout.final_rows, row) - rollout.final_rows.begin()
                  : 0;
    // After a real ending this is the next episode's start, which a discount of 0 leaves unused.
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const std::size_t stack_bytes =
          parts_[i].elements * parts_[i].element_bytes * parts_[i].frames;
      store_frame(record, i,
                  cut_short ? &rollout.finals[i][finals * stack_bytes]
                            : row_in(rollout.seen[i], row + rollout.envs));
    }
  }
}

/// Whether a step led to this record, and all the frames seen before that step are still here.
bool ReplayBuffer::is_whole(std::int64_t number) const {
  if (header(number).back == 0) return false;
  for (std::int64_t frame = 0; frame < env_->frame_stack; ++frame) {
    number -= header(number).back;
    if (number < log_.begin()) return false;
  }
  return true;
}

void ReplayBuffer::change_priority(std::size_t slot, float priority) {
  replaced_priorities_.emplace_back(slot, priorities_[slot]);
  priorities_.set(slot, priority);
}

std::int64_t ReplayBuffer::draw(std::int64_t row, Random& random) {
  constexpr int kMostTries = 10'000;
  if (!settings_.prioritized) {
    for (int tries = 0; tries < kMostTries && size() > 0; ++tries) {
      const std::int64_t number = log_.begin() + random.below(static_cast<int>(size()));
      if (is_whole(number)) return number;
    }
  }
  while (priorities_.total() > 0) {
    // One from each of `batch_size` equal shares of the total.
    const double share =
        (static_cast<double>(row) + random.uniform()) / static_cast<double>(drawn_.size());
    const std::size_t found = priorities_.find(share * priorities_.total());
    const auto number =
        log_.begin() +
        static_cast<std::int64_t>(slot(settings_.buffer_size + found - slot(log_.begin())));
    if (is_whole(number)) return number;
    change_priority(found, 0);
  }
  throw Error("replay holds no whole transition; raise agent.buffer_size");
}

void ReplayBuffer::unstack(std::int64_t number, HostTensor* columns, std::int64_t row) {
  // At an episode's start the way back is 0, so its first frame fills the rest of the stack.
  for (std::size_t frame = frames_.size(); frame-- > 0;) {
    frames_[frame] = log_[number];
    if (frame > 0) number -= header(number).back;
  }
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const auto [offset, elements, element_bytes, frames] = parts_[i];
    std::byte* stack = row_in(columns[i], row);
    if (frames == 4 && element_bytes == 1) {
      interleave_four(stack, frames_, offset, elements);
      continue;
    }
    for (std::size_t frame = 0; frame < frames; ++frame) {
      copy_strided(stack + frame * element_bytes, frames,
                   frames_[frames_.size() - frames + frame] + offset, 1, elements, element_bytes);
    }
  }
}

void ReplayBuffer::write_transition(std::int64_t number, Table& into, std::int64_t row) {
  unstack(number - header(number).back, &into[kSeen], row);
  std::memcpy(row_in(into[kAction], row), log_[number] + sizeof(Header),
              into[kAction].bytes.size() / into[kAction].type.shape[0]);
  double reward = header(number).reward;
  double discount = gamma_;
  for (std::int64_t step = 1; step < settings_.n_step && ahead_[slot(number)] > 0; ++step) {
    number += ahead_[slot(number)];
    reward += discount * header(number).reward;
    discount *= gamma_;
  }
  unstack(number, &into[kSeen + parts_.size()], row);
  into[kReward].as<float>()[row] = static_cast<float>(reward);
  into[kDiscount].as<float>()[row] =
      header(number).terminated != 0 ? 0 : static_cast<float>(discount);
}

std::span<const std::int64_t> ReplayBuffer::sample(std::int64_t steps, Random& random, Table& into,
                                                   std::int64_t first_row) {
  for (std::int64_t row = 0; row < std::ssize(drawn_); ++row) drawn_[row] = draw(row, random);
  const std::span<float> weights = into[kWeight].as<float>();
  for (std::int64_t row = 0; row < std::ssize(weights); ++row)
    write_transition(drawn_[first_row + row], into, row);

  // A weight is the probability to the power of -beta, scaled so that the batch's largest is 1.
  std::ranges::fill(weights, 1.0F);
  if (!settings_.prioritized) return drawn_;
  const auto priority_of = [&](std::int64_t number) -> float { return priorities_[slot(number)]; };
  const float lowest = priority_of(std::ranges::min(drawn_, {}, priority_of));
  const auto beta = static_cast<float>(settings_.importance_exponent.at(steps));
  for (std::int64_t row = 0; row < std::ssize(weights); ++row)
    weights[row] = std::pow(lowest / priority_of(drawn_[first_row + row]), beta);
  return drawn_;
}

void ReplayBuffer::set_priorities(std::span<const std::int64_t> numbers,
                                  std::span<const float> errors) {
  for (std::size_t row = 0; row < errors.size() && settings_.prioritized; ++row) {
    const auto priority = static_cast<float>(
        std::pow(std::abs(errors[row]) + kLeastError, settings_.priority_exponent));
    if (!std::isfinite(priority)) throw Error("training diverged: a priority is not finite");
    change_priority(slot(numbers[row]), priority);
    highest_priority_ = std::max(highest_priority_, priority);
  }
}

void ReplayBuffer::restore_priorities() {
  for (; !replaced_priorities_.empty(); replaced_priorities_.pop_back()) {
    priorities_.set(replaced_priorities_.back().first, replaced_priorities_.back().second);
  }
  highest_priority_ = highest_at_last_add_;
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
  *this = ReplayBuffer(*env_, settings_, gamma_, 0);
  log_ = RecordLog(record_bytes(*env_), settings_.buffer_size, first);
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

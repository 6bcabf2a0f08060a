#include "replay_segments.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "checkpoint_file.h"

namespace troupe {
namespace {

constexpr const char* kRecords = "records";
constexpr std::size_t kSegmentBytes = 32 << 20;

/// Adds the segment's records that follow the buffer's, up to number `until`.
void read_segment(const File& file, std::int64_t first, std::int64_t until, ReplayBuffer& replay) {
  const Checkpoint segment = read_checkpoint(file);
  const auto width = static_cast<std::int64_t>(replay.log().record_bytes());
  const auto found = segment.tensors.find(kRecords);
  const std::int64_t count =
      found == segment.tensors.end() ? 0 : std::ssize(found->second.bytes) / width;
  if (count == 0 || segment.steps != first ||
      found->second.type != TensorType{DType::u8, {count, width}}) {
    throw DamagedCheckpoint(file.path().string() + " does not hold the records that its name says");
  }
  for (std::int64_t at = replay.log().end() - first; at < std::min(count, until - first); ++at) {
    replay.restore_record(std::span(found->second.bytes).subspan(at * width, width));
  }
}

}  // namespace

Path ReplaySegments::path_of(std::int64_t first) const {
  return inner_ / fmt::format("{:012}.safetensors", first);
}

std::vector<std::int64_t> ReplaySegments::list() const {
  std::vector<std::int64_t> firsts;
  for (const std::string& name : folder_.list(inner_)) {
    std::int64_t first = -1;
    std::from_chars(name.data(), name.data() + name.size(), first);
    if (first >= 0 && name == path_of(first).filename()) firsts.push_back(first);
  }
  std::ranges::sort(firsts);
  return firsts;
}

std::optional<std::string> ReplaySegments::load(std::span<const std::byte> state,
                                                ReplayBuffer& replay) const {
  const auto [begin, end] = ReplayBuffer::records_of(state);
  replay.restore(state, std::max(begin, end - replay.capacity()));
  std::optional<std::string> problem;
  const auto skip_gap_before = [&](std::int64_t number) {
    if (number <= replay.log().end()) return;
    if (!problem)
      problem = fmt::format("{} has no segment with record {}", (folder_.path() / inner_).string(),
                            replay.log().end());
    replay.restore(state, number);
  };
  const std::vector<std::int64_t> firsts = list();
  for (std::size_t i = 0; i < firsts.size() && firsts[i] < end; ++i) {
    // Where two overlap, the later was written after a resume, and holds.
    const std::int64_t until = i + 1 < firsts.size() ? std::min(end, firsts[i + 1]) : end;
    if (until <= replay.log().end()) continue;
    skip_gap_before(firsts[i]);
    try {
      read_segment(folder_.open(path_of(firsts[i]), O_RDONLY), firsts[i], until, replay);
    } catch (const DamagedCheckpoint& error) {
      problem = error.what();
    }
  }
  skip_gap_before(end);
  return problem;
}

void ReplaySegments::rewind(std::int64_t begin, std::int64_t end) {
  for (const std::int64_t first : list()) {
    if (first >= end) folder_.remove(path_of(first));
  }
  saved_end_ = end;
  earlier_begin_ = begin;
}

void ReplaySegments::append(const RecordLog& log) {
  const auto width = static_cast<std::int64_t>(log.record_bytes());
  const auto most = std::max<std::int64_t>(kSegmentBytes / width, 1);
  for (std::int64_t first = std::max(saved_end_, log.begin()); first < log.end();
       first = saved_end_) {
    const std::int64_t count = std::min(most, log.end() - first);
    Checkpoint segment{.steps = first};
    HostTensor& records = segment.tensors[kRecords] = HostTensor({DType::u8, {count, width}});
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(&records.bytes[i * width], log[first + i], width);
    folder_.make(inner_);
    folder_.move(write_checkpoint(folder_, path_of(first), segment), path_of(first));
    saved_end_ = first + count;
  }
}

void ReplaySegments::prune(const RecordLog& log) {
  const std::vector<std::int64_t> firsts = list();
  for (std::size_t i = 0; i + 1 < firsts.size() && firsts[i + 1] <= earlier_begin_; ++i) {
    folder_.remove(path_of(firsts[i]));
  }
  earlier_begin_ = log.begin();
}

}  // namespace troupe

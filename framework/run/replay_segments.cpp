#include "replay_segments.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "checkpoint_file.h"

namespace troupe {
namespace {

constexpr const char* kRecords = "records";
constexpr std::size_t kSegmentBytes = 32 << 20;

}  // namespace

Path ReplaySegments::path_of(std::int64_t first) const {
  return folder_ / fmt::format("{:012}.safetensors", first);
}

std::vector<std::int64_t> ReplaySegments::list() const {
  std::vector<std::int64_t> firsts;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, no_folder)) {
    const std::string name = entry.path().filename();
    std::int64_t first = -1;
    std::from_chars(name.data(), name.data() + name.size(), first);
    if (first >= 0 && name == path_of(first).filename()) firsts.push_back(first);
  }
  std::ranges::sort(firsts);
  return firsts;
}

void ReplaySegments::load(std::span<const std::byte> state, ReplayBuffer& replay) const {
  const auto [begin, end] = ReplayBuffer::records_of(state);
  replay.restore(state, begin);
  const std::vector<std::int64_t> firsts = list();
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    // Where two overlap, the later was written after a resume, and holds.
    const std::int64_t until = i + 1 < firsts.size() ? std::min(end, firsts[i + 1]) : end;
    if (until <= replay.log().end()) continue;
    if (firsts[i] > replay.log().end()) break;
    const Checkpoint segment = read_checkpoint(path_of(firsts[i]));
    const auto found = segment.tensors.find(kRecords);
    if (found == segment.tensors.end() || found->second.type.dtype != DType::u8 ||
        found->second.type.shape.size() != 2 || segment.steps != firsts[i]) {
      throw Error(path_of(firsts[i]).string() + " is not the segment that its name says");
    }
    const HostTensor& records = found->second;
    const std::int64_t width = records.type.shape[1];
    for (std::int64_t at = replay.log().end() - firsts[i];
         at < std::min(records.type.shape[0], until - firsts[i]); ++at) {
      replay.restore_record(std::span(records.bytes).subspan(at * width, width));
    }
  }
  if (replay.log().end() < end) {
    throw Error(
        fmt::format("{} has no segment with record {}", folder_.string(), replay.log().end()));
  }
}

void ReplaySegments::rewind(const RecordLog& log) {
  for (const std::int64_t first : list()) {
    if (first >= log.end()) std::filesystem::remove(path_of(first));
  }
  saved_end_ = log.end();
  earlier_begin_ = log.begin();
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
    make_folders(folder_);
    move_file(write_checkpoint(path_of(first), segment), path_of(first));
    saved_end_ = first + count;
  }
}

void ReplaySegments::prune(const RecordLog& log) {
  const std::vector<std::int64_t> firsts = list();
  std::error_code ignored;
  for (std::size_t i = 0; i + 1 < firsts.size() && firsts[i + 1] <= earlier_begin_; ++i) {
    std::filesystem::remove(path_of(firsts[i]), ignored);
  }
  earlier_begin_ = log.begin();
}

}  // namespace troupe

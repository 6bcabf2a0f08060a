#include "record_log.h"

#include <algorithm>
#include <bit>

namespace troupe {

RecordLog::RecordLog(std::size_t record_bytes, std::int64_t capacity, std::int64_t first)
    : record_bytes_(record_bytes),
      capacity_(capacity),
      begin_(first),
      end_(first),
      first_in_chunks_(first) {
  constexpr std::size_t kChunkBytes = 4 << 20;
  const std::size_t records = std::min<std::size_t>(kChunkBytes / record_bytes, capacity);
  chunk_shift_ = static_cast<int>(std::bit_width(records / 2));
}

std::byte* RecordLog::append() {
  const std::int64_t chunk_records = 1 << chunk_shift_;
  if (size() == capacity_ && ++begin_ == first_in_chunks_ + chunk_records) {
    chunks_.pop_front();
    first_in_chunks_ = begin_;
  }
  if (end_ == first_in_chunks_ + std::ssize(chunks_) * chunk_records) {
    chunks_.emplace_back(new std::byte[chunk_records * record_bytes_]());
  }
  return const_cast<std::byte*>((*this)[end_++]);
}

}  // namespace troupe

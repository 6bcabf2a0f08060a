#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>

namespace troupe {

/// The newest records of a numbered sequence, all of one size. A record never changes once the
/// next is appended, and a copy of the log shares its memory. So a copy costs little, and another
/// thread may read it while this one grows.
class RecordLog {
 public:
  RecordLog(std::size_t record_bytes, std::int64_t capacity, std::int64_t first = 0);

  std::size_t record_bytes() const { return record_bytes_; }
  std::int64_t begin() const { return begin_; }
  std::int64_t end() const { return end_; }
  std::int64_t size() const { return end_ - begin_; }

  const std::byte* operator[](std::int64_t number) const {
    const std::int64_t place = number - first_in_chunks_;
    return chunks_[place >> chunk_shift_].get() +
           (place & ((1 << chunk_shift_) - 1)) * record_bytes_;
  }
  /// Gives record `end()`, zeroed, to fill in. Drops the oldest if the log is full.
  std::byte* append();

 private:
  std::size_t record_bytes_;
  std::int64_t capacity_;
  int chunk_shift_;
  std::int64_t begin_, end_, first_in_chunks_;
  std::deque<std::shared_ptr<std::byte[]>> chunks_;
};

}  // namespace troupe

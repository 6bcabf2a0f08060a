#pragma once

#include <condition_variable>
#include <mutex>
#include <span>
#include <vector>

#include "troupe/random.h"

namespace troupe {

/// TensorFlow's RandomShuffleQueue, for any number of threads. Elements are rows of bytes of one
/// size, so all the parts of one move together.
class ShuffleQueue {
 public:
  struct Settings {
    std::size_t capacity;
    /// While the queue is open, an element leaves only if more than this many are in it.
    std::size_t min_after_dequeue;
    /// Whether what is left after closing comes as a smaller batch, or stays in the queue.
    bool smaller_last_batch = false;
  };

  /// Throws `Error` unless the capacity is above `min_after_dequeue`.
  ShuffleQueue(std::size_t row_bytes, const Settings& settings, Random random);

  /// Adds whole rows, piece by piece as room appears. Returns false if the queue was closed before
  /// the call, or is cancelled during it.
  bool enqueue(std::span<const std::byte> rows);
  /// Fills `batch` with rows drawn at random, as they become available, so it may be larger than
  /// the queue. Gives their number, which is 0 once the queue is closed and has no batch left.
  std::size_t dequeue(std::span<std::byte> batch);

  /// Closes the queue. Calls of `enqueue` that are already waiting still finish.
  void close();
  /// Closes the queue, and makes the waiting calls of `enqueue` fail.
  void cancel();
  std::size_t size() const;

 private:
  std::size_t count() const { return rows_.size() / row_bytes_; }
  void take_one(std::byte* to);

  std::size_t row_bytes_;
  Settings settings_;
  Random random_;

  std::mutex one_consumer_;  ///< Without it, two consumers could each hold half of the last batch.
  mutable std::mutex mutex_;
  std::condition_variable has_room_, has_rows_;
  std::vector<std::byte> rows_;
  int enqueuing_ = 0;
  bool closed_ = false;
  bool cancelled_ = false;
};

}  // namespace troupe

#include "shuffle_queue.h"

#include <algorithm>
#include <cstring>

#include "troupe/error.h"

namespace troupe {

ShuffleQueue::ShuffleQueue(std::size_t row_bytes, const Settings& settings, Random random)
    : row_bytes_(row_bytes), settings_(settings), random_(random) {
  if (settings.capacity <= settings.min_after_dequeue) {
    throw Error("a queue's capacity must be above its min_after_dequeue");
  }
  rows_.reserve(settings.capacity * row_bytes);
}

bool ShuffleQueue::enqueue(std::span<const std::byte> rows) {
  std::unique_lock lock(mutex_);
  if (closed_) return false;
  ++enqueuing_;
  while (!rows.empty()) {
    has_room_.wait(lock, [&] { return cancelled_ || count() < settings_.capacity; });
    if (cancelled_) break;
    const auto piece =
        rows.first(std::min(rows.size(), (settings_.capacity - count()) * row_bytes_));
    rows_.insert(rows_.end(), piece.begin(), piece.end());
    rows = rows.subspan(piece.size());
    if (closed_ || count() > settings_.min_after_dequeue) has_rows_.notify_one();
  }
  if (--enqueuing_ == 0 && closed_) has_rows_.notify_one();
  return rows.empty();
}

void ShuffleQueue::take_one(std::byte* to) {
  std::byte* drawn = &rows_[random_.bits() % count() * row_bytes_];
  std::memcpy(to, drawn, row_bytes_);
  std::memmove(drawn, &rows_[rows_.size() - row_bytes_], row_bytes_);
  rows_.resize(rows_.size() - row_bytes_);
}

std::size_t ShuffleQueue::dequeue(std::span<std::byte> batch) {
  const std::lock_guard turn(one_consumer_);
  std::unique_lock lock(mutex_);
  const std::size_t wanted = batch.size() / row_bytes_;
  const auto can_take = [&] { return count() > (closed_ ? 0 : settings_.min_after_dequeue); };
  std::size_t taken = 0;
  while (taken < wanted) {
    has_rows_.wait(lock, [&] { return can_take() || (closed_ && enqueuing_ == 0); });
    if (!can_take()) break;
    for (; taken < wanted && can_take(); ++taken) take_one(&batch[taken * row_bytes_]);
    has_room_.notify_all();
  }
  if (taken == wanted || settings_.smaller_last_batch) return taken;
  const auto collected = batch.first(taken * row_bytes_);
  rows_.insert(rows_.end(), collected.begin(), collected.end());
  return 0;
}

void ShuffleQueue::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  has_rows_.notify_one();
}

void ShuffleQueue::cancel() {
  const std::lock_guard lock(mutex_);
  closed_ = cancelled_ = true;
  has_room_.notify_all();
  has_rows_.notify_one();
}

std::size_t ShuffleQueue::size() const {
  const std::lock_guard lock(mutex_);
  return count();
}

}  // namespace troupe

#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "cpu/spinning.h"
#include "cpu/thread_team.h"

namespace troupe {

/// Feeds all the computing threads. One that has no job helps another with its kernels.
template <class Job>
class JobQueue {
 public:
  explicit JobQueue(bool spins) : spins_(spins) {}

  void push(Job* job) {
    bool wake = false;
    {
      const std::lock_guard lock(mutex_);
      jobs_.push_back(job);
      wake = ++size_ > spinning_ && parked_ > 0;
    }
    if (wake) wakeup_.notify_one();
  }

  /// Waits for a job. Gives null once the queue is closed and empty.
  Job* pop() {
    std::unique_lock lock(mutex_);
    for (bool spins = spins_; jobs_.empty() && !closed_;) {
      if (team.has_work()) {
        unlocked(lock, [&] { team.help(); });
        spins = true;
        continue;
      }
      bool sighted = false;
      ++spinning_;
      unlocked(lock, [&] { sighted = spins && spin(); });
      --spinning_;
      if (sighted) continue;
      ++parked_;
      if (jobs_.empty() && !closed_) wakeup_.wait(lock);
      --parked_;
    }
    if (jobs_.empty()) return nullptr;
    Job* job = jobs_.front();
    jobs_.pop_front();
    --size_;
    return job;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    wakeup_.notify_all();
  }

  /// A sleeping thread may miss the call to help. That only makes the work slower.
  ThreadTeam team{[this](int count) {
    for (count = std::min<int>(count, parked_); count > 0; --count) wakeup_.notify_one();
  }};

 private:
  using Clock = std::chrono::steady_clock;

  template <class Function>
  static void unlocked(std::unique_lock<std::mutex>& lock, Function function) {
    lock.unlock();
    function();
    // The mutex is held for nanoseconds; sleeping on it would cost microseconds.
    while (!lock.try_lock()) std::this_thread::yield();
  }

  /// Gives whether there may be work.
  bool spin() const {
    thread_local Crowding crowding;
    const Clock::time_point begin = Clock::now();
    if (!crowding.allows_spinning(begin)) return false;
    const bool sighted = spin_from(begin);
    crowding.note_spin(begin, Clock::now());
    return sighted;
  }

  bool spin_from(Clock::time_point begin) const {
    constexpr std::chrono::microseconds kPatience{300};
    // An actor usually sends last, so others wait briefly: its thread has the data in its cache.
    constexpr std::chrono::microseconds kCourtesy{3};
    const Clock::time_point deadline = begin + kPatience;
    const auto stirs = [&] { return team.has_work() || size_.load(std::memory_order_relaxed) > 0; };
    for (std::optional<Clock::time_point> first_seen; !team.has_work(); spin_once(stirs)) {
      const Clock::time_point now = Clock::now();
      const int size = size_.load(std::memory_order_relaxed);
      first_seen = size == 0 ? std::nullopt : std::optional(first_seen.value_or(now));
      if (size > 1 || (first_seen && now > *first_seen + kCourtesy)) return true;
      if (now > deadline) return false;
    }
    return true;
  }

  bool spins_;
  std::mutex mutex_;
  std::condition_variable wakeup_;
  std::deque<Job*> jobs_;
  std::atomic<int> size_{0};
  std::atomic<int> parked_{0};
  int spinning_ = 0;
  bool closed_ = false;
};

}  // namespace troupe

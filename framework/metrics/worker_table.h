// The workers of a run, which are other processes with agent actors.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>

#include "statistics.h"

namespace troupe {

/// What has passed over one connection.
struct Traffic {
  std::atomic<std::int64_t> sent{0}, received{0};  ///< Bytes, before encryption.
  std::atomic<std::int64_t> restarts{0};           ///< The environment restarts that were reported.
};

/// A worker that asks to join.
struct WorkerInfo {
  std::string name;
  int actors = 1;
  std::shared_ptr<const Traffic> traffic = std::make_shared<Traffic>();
};

/// The numbers that a worker is given when it joins.
struct WorkerIds {
  std::int64_t worker = 0;  ///< It counts from 0, and is never reused.
  std::vector<int> actors;  ///< Its actors' numbers, which are reused once it has left.
};

/// Keeps a tally for each worker. Those that left long ago share one, so it stays small.
class WorkerTable {
 public:
  WorkerIds add(const WorkerInfo& info, std::vector<int> actors);
  /// Removes a worker, and returns the numbers of its actors.
  std::vector<int> remove(std::int64_t worker);
  /// The worker may have left since it delivered.
  void count(std::int64_t worker, std::int64_t steps, std::int64_t lag, bool dropped);

  /// Connected workers come first. A worker that has joined again has a single tally.
  std::vector<WorkerTally> tallies() const;
  const WorkerTally& earlier() const { return earlier_; }
  /// The time for which each remote actor has been connected, summed over all of them.
  double actor_seconds() const;

 private:
  struct Entry {
    WorkerTally now() const;

    WorkerTally tally;
    std::vector<int> actors;
    std::shared_ptr<const Traffic> traffic;
    Stopwatch::Clock::time_point joined = Stopwatch::Clock::now();
  };

  std::map<std::int64_t, Entry> entries_;
  std::deque<std::int64_t> departed_;
  WorkerTally earlier_;
  double earlier_actor_seconds_ = 0;
  std::int64_t next_ = 0;
};

}  // namespace troupe

#include "worker_table.h"

#include <algorithm>

namespace troupe {

WorkerTally WorkerTable::Entry::now() const {
  WorkerTally result = tally;
  if (!tally.present) return result;
  result.seconds = Stopwatch::since(joined);
  result.bytes_to = traffic->sent;
  result.bytes_from = traffic->received;
  result.restarts = traffic->restarts;
  return result;
}

WorkerIds WorkerTable::add(const WorkerInfo& info, std::vector<int> actors) {
  entries_[next_] = {{info.name, info.actors, true}, actors, info.traffic};
  return {next_++, std::move(actors)};
}

std::vector<int> WorkerTable::remove(std::int64_t worker) {
  constexpr std::size_t kMostDeparted = 32;
  Entry& entry = entries_.at(worker);
  entry.tally = entry.now();
  entry.tally.present = false;
  departed_.push_back(worker);
  if (departed_.size() > kMostDeparted) {
    const WorkerTally old = entries_.extract(departed_.front()).mapped().tally;
    departed_.pop_front();
    earlier_.add(old);
    earlier_actor_seconds_ += old.seconds * static_cast<double>(old.actors);
  }
  return std::move(entry.actors);
}

void WorkerTable::count(std::int64_t worker, std::int64_t steps, std::int64_t lag, bool dropped) {
  const auto found = entries_.find(worker);
  WorkerTally& tally = found == entries_.end() ? earlier_ : found->second.tally;
  tally.steps += steps;
  ++tally.rollouts;
  tally.dropped_rollouts += dropped ? 1 : 0;
  tally.total_lag += lag;
}

std::vector<WorkerTally> WorkerTable::tallies() const {
  std::vector<WorkerTally> all;
  for (const bool present : {true, false}) {
    for (const auto& [worker, entry] : entries_) {
      if (entry.tally.present != present) continue;
      const auto same =
          present ? all.end() : std::ranges::find(all, entry.tally.name, &WorkerTally::name);
      same == all.end() ? all.push_back(entry.now()) : same->add(entry.tally);
    }
  }
  return all;
}

double WorkerTable::actor_seconds() const {
  double total = earlier_actor_seconds_;
  for (const auto& [worker, entry] : entries_) {
    total += entry.now().seconds * static_cast<double>(entry.tally.actors);
  }
  return total;
}

}  // namespace troupe

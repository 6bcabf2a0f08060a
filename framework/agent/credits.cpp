#include "credits.h"

namespace troupe {

Credits::Credits(const ActorSettings& settings, const SnapshotPtr& first,
                 const SnapshotPtr& earlier)
    : settings_(settings), history_{first}, owed_(settings.count), arrived_(settings.count) {
  if (settings.sync == Sync::async) {
    for (int actor = 0; actor < settings.count; ++actor) idle_.push_back(actor);
    grant_idle();
    return;
  }
  if (settings.sync == Sync::pipelined) {
    history_.push_front(earlier ? earlier : first);
    grant_round(oldest());
  }
  grant_round(first);
}

void Credits::grant(int actor, const SnapshotPtr& snapshot) {
  ++owed_[actor];
  ++unlearned_;
  if (pool_.empty()) pool_.push_back(std::make_shared<Delivery>());
  pool_.back()->actor = actor;
  grants_.push_back({snapshot, std::move(pool_.back())});
  pool_.pop_back();
}

void Credits::grant_round(const SnapshotPtr& snapshot) {
  for (int actor = 0; actor < settings_.count; ++actor) grant(actor, snapshot);
}

void Credits::grant_idle() {
  // With more than this under way, some would be too old when their turn came.
  const std::int64_t limit =
      (settings_.max_lag - settings_.min_lag + 1) * settings_.rollouts_per_batch;
  for (; !idle_.empty() && unlearned_ < limit; idle_.pop_front()) grant(idle_.front(), oldest());
}

bool Credits::receive(const DeliveryPtr& delivery) {
  const int actor = delivery->actor;
  if (owed_.at(actor) == 0) throw Error("an actor delivered a rollout that it was not granted");
  --owed_[actor];
  if (settings_.sync != Sync::async) {
    if (arrived_[actor].empty()) ++actors_arrived_;
    arrived_[actor].push_back(delivery);
    return true;
  }
  idle_.push_back(actor);
  if (settings_.drops_old && newest()->version - delivery->version > settings_.max_lag)
    return false;
  batch_.push_back(delivery);
  grant_idle();
  return true;
}

void Credits::recycle(DeliveryPtr delivery) {
  pool_.push_back(std::move(delivery));
  --unlearned_;
  grant_idle();
}

std::span<const DeliveryPtr> Credits::batch() {
  if (batch_.empty() && actors_arrived_ == settings_.count) {
    for (std::deque<DeliveryPtr>& arrived : arrived_) {
      batch_.push_back(std::move(arrived.front()));
      arrived.pop_front();
      if (arrived.empty()) --actors_arrived_;
    }
  }
  if (std::ssize(batch_) < settings_.rollouts_per_batch) return {};
  return batch_;
}

void Credits::publish(SnapshotPtr snapshot) {
  history_.push_back(std::move(snapshot));
  if (std::ssize(history_) > settings_.min_lag + 1) history_.pop_front();
  // In reverse, so that in rounds each actor gets back the memory that it last wrote.
  for (; !batch_.empty(); batch_.pop_back()) recycle(std::move(batch_.back()));
  if (settings_.sync != Sync::async) grant_round(newest());
}

}  // namespace troupe

#include "credits.h"

#include <algorithm>

namespace troupe {

Credits::Credits(const ActorSettings& settings, const SnapshotPtr& first,
                 const SnapshotPtr& earlier, std::function<void(Delivery&)> assign)
    : settings_(settings), assign_(std::move(assign)), history_{first} {
  open_accounts(settings.count);
  if (settings.sync == Sync::pipelined) {
    history_.push_front(earlier ? earlier : first);
    if (actors_ > 0) open_round(oldest());
  }
  grant_what_is_due();
}

std::vector<int> Credits::open_accounts(int actors) {
  std::vector<int> numbers;
  for (int actor = 0; std::ssize(numbers) < actors; ++actor) {
    if (actor == std::ssize(accounts_)) accounts_.push_back({.taken = false});
    if (!settings_.learners.owns(actor) || std::exchange(accounts_[actor].taken, true)) continue;
    numbers.push_back(actor);
    if (!in_rounds()) idle_.push_back(actor);
  }
  actors_ += actors;
  return numbers;
}

std::vector<int> Credits::join(int actors) {
  std::vector<int> numbers = open_accounts(actors);
  grant_what_is_due();
  return numbers;
}

void Credits::leave(std::span<const int> actors) {
  for (const int actor : actors) {
    const int owed = std::exchange(accounts_.at(actor), {.taken = false}).owed;
    unlearned_ -= owed;
    for (int back = 0; in_rounds() && back < owed; ++back) --rounds_.rbegin()[back].owed;
    std::erase(idle_, actor);
    std::erase_if(granted_, [&](const Credit& credit) { return credit.delivery->actor == actor; });
    --actors_;
  }
  std::erase_if(rounds_,
                [](const OpenRound& each) { return each.owed == 0 && each.arrived.empty(); });
  grant_what_is_due();
}

void Credits::grant(int actor, const SnapshotPtr& snapshot) {
  ++accounts_[actor].owed;
  ++unlearned_;
  if (pool_.empty()) pool_.push_back(std::make_shared<Delivery>());
  pool_.back()->actor = actor;
  pool_.back()->worker.reset();
  if (assign_) assign_(*pool_.back());
  granted_.push_back({snapshot, std::move(pool_.back())});
  pool_.pop_back();
}

void Credits::open_round(const SnapshotPtr& snapshot) {
  rounds_.push_back({.owed = actors_});
  rounds_.back().arrived.reserve(actors_);
  for (int actor = 0; actor < std::ssize(accounts_); ++actor) {
    if (accounts_[actor].taken) grant(actor, snapshot);
  }
}

void Credits::grant_what_is_due() {
  if (in_rounds()) {
    const int being_learned = batch_.empty() ? 0 : 1;
    while (actors_ > 0 && std::ssize(rounds_) + being_learned <= settings_.max_lag) {
      open_round(newest());
    }
    return;
  }
  // With more credits outstanding, some rollouts would be too old when their turn came.
  const std::int64_t limit =
      (settings_.max_lag_with(actors_) - settings_.min_lag + 1) * settings_.rollouts_per_batch;
  for (; !idle_.empty() && unlearned_ < limit; idle_.pop_front()) grant(idle_.front(), oldest());
}

bool Credits::is_stale(const Delivery& delivery) const {
  return newest()->version - delivery.version > settings_.max_lag_with(actors_);
}

bool Credits::receive(const DeliveryPtr& delivery, bool wanted) {
  Account& account = accounts_.at(delivery->actor);
  if (account.owed == 0) throw Error("an actor delivered a rollout that it was not granted");
  --account.owed;
  if (in_rounds()) {
    OpenRound& round = rounds_.rbegin()[account.owed];
    --round.owed;
    round.arrived.push_back(delivery);
    return true;
  }
  idle_.push_back(delivery->actor);
  if (!wanted) return false;
  batch_.push_back(delivery);
  grant_what_is_due();
  return true;
}

void Credits::recycle(DeliveryPtr delivery) {
  pool_.push_back(std::move(delivery));
  --unlearned_;
  grant_what_is_due();
}

std::span<const DeliveryPtr> Credits::batch() {
  if (batch_.empty() && !rounds_.empty() && rounds_.front().owed == 0) {
    batch_ = std::move(rounds_.front().arrived);
    rounds_.erase(rounds_.begin());
    std::ranges::sort(batch_, {}, &Delivery::actor);
  }
  if (!in_rounds() && std::ssize(batch_) < settings_.rollouts_per_batch) return {};
  return batch_;
}

void Credits::publish(SnapshotPtr snapshot, bool forgets_older) {
  if (forgets_older) history_.clear();
  history_.push_back(std::move(snapshot));
  if (std::ssize(history_) > settings_.min_lag + 1) history_.pop_front();
  // In reverse, so that in rounds each actor gets back the memory that it last wrote.
  for (; !batch_.empty(); batch_.pop_back()) recycle(std::move(batch_.back()));
  grant_what_is_due();
}

}  // namespace troupe

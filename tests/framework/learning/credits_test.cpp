#include "credits.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <set>

namespace troupe::test {
namespace {

/// Credits with actors that deliver in whatever order the test asks.
class Market {
 public:
  explicit Market(const ActorSettings& settings)
      : settings_(settings), credits_(settings, snapshot(0), nullptr), mailboxes_(settings.count) {
    post();
  }

  bool is_stuck() const {
    return std::ranges::all_of(mailboxes_, [](const auto& mailbox) { return mailbox.empty(); });
  }

  void join(int actors) {
    workers_.push_back(credits_.join(actors));
    mailboxes_.resize(std::max<std::size_t>(mailboxes_.size(), workers_.back().back() + 1));
    for (const int actor : workers_.back()) RC_ASSERT(mailboxes_[actor].empty());
    post();
  }

  void leave(std::size_t which) {
    if (workers_.empty()) return;
    const auto worker = workers_.begin() + static_cast<std::ptrdiff_t>(which % workers_.size());
    for (const int actor : *worker) {
      for (const Credit& lost : std::exchange(mailboxes_[actor], {})) alive.erase(lost.delivery);
    }
    credits_.leave(*worker);
    workers_.erase(worker);
    has_lost_members_ = true;
    post();
    while (!credits_.batch().empty()) learn();
    post();
  }

  int members() const { return credits_.actors(); }
  int seats() const { return static_cast<int>(mailboxes_.size()); }
  /// Whether all that was delivered is learned or dropped, but for part of a batch or two rounds.
  bool is_settled() const {
    return std::ssize(unlearned_) <= std::max(settings_.rollouts_per_batch - 1, 2 * seats());
  }

  void deliver(int actor) {
    if (mailboxes_[actor].empty()) return;
    const Credit credit = mailboxes_[actor].front();
    mailboxes_[actor].pop_front();
    credit.delivery->version = credit.snapshot->version;
    if (!credits_.receive(credit.delivery, !credits_.is_stale(*credit.delivery))) {
      ++dropped;
      credits_.recycle(credit.delivery);
    } else {
      unlearned_.push_back(credit.delivery);
    }
    while (!credits_.batch().empty()) learn();
    post();
  }

  std::set<DeliveryPtr> alive;
  std::int64_t rounds = 0;
  int dropped = 0;

 private:
  static SnapshotPtr snapshot(std::int64_t version) {
    return std::make_shared<Snapshot>(version, 0, std::vector<float>());
  }

  void learn() {
    const bool in_rounds = settings_.sync != Sync::async, is_fixed = seats() == settings_.count;
    if (!in_rounds || is_fixed)
      RC_ASSERT(std::ssize(credits_.batch()) == settings_.rollouts_per_batch);
    int place = -1;
    for (const DeliveryPtr& delivery : credits_.batch()) {
      const std::int64_t lag = rounds - delivery->version;
      RC_ASSERT(lag >= std::min(settings_.min_lag, rounds) || (in_rounds && has_lost_members_));
      RC_ASSERT(lag <= settings_.max_lag);
      if (in_rounds) RC_ASSERT(std::exchange(place, delivery->actor) < delivery->actor);
      // Each is learned once, and an actor's in the order of their making, as replay needs.
      const auto oldest = std::ranges::find(unlearned_, delivery->actor, &Delivery::actor);
      RC_ASSERT(oldest != unlearned_.end());
      RC_ASSERT(*oldest == delivery);
      unlearned_.erase(oldest);
    }
    credits_.publish(snapshot(++rounds));
  }

  void post() {
    for (const Credit& credit : std::exchange(credits_.granted(), {})) {
      alive.insert(credit.delivery);
      mailboxes_[credit.delivery->actor].push_back(credit);
    }
  }

  ActorSettings settings_;
  Credits credits_;
  std::vector<std::deque<Credit>> mailboxes_;
  std::vector<std::vector<int>> workers_;
  std::vector<DeliveryPtr> unlearned_;
  bool has_lost_members_ = false;
};

ActorSettings any_settings() {
  const auto between = [](int low, int high) {
    return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
  };
  ActorSettings settings{.count = between(1, 8), .sync = static_cast<Sync>(between(0, 2))};
  settings.rollouts_per_batch = settings.count;
  settings.min_lag = settings.max_lag = settings.sync == Sync::pipelined ? 1 : 0;
  if (settings.sync == Sync::async) {
    settings.rollouts_per_batch = between(1, 9);
    settings.min_lag = between(0, 2);
    settings.max_lag = settings.min_lag + between(0, 3);
  }
  return settings;
}

TEST(Credits, BoundLagAndMemoryAndNeverStallInAnyOrderOfEvents) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 1);
  EXPECT_TRUE(rc::check([] {
    const ActorSettings settings = any_settings();
    Market market(settings);
    for (const std::uint8_t event :
         *rc::gen::scale(4, rc::gen::arbitrary<std::vector<std::uint8_t>>())) {
      market.deliver(event % settings.count);
      RC_ASSERT(!market.is_stuck());
      RC_ASSERT(std::ssize(market.alive) <= settings.rollouts_alive());
    }
  }));
}

TEST(Credits, AreNeitherLeakedNorSpentTwiceWhileWorkersComeAndGo) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 1);
  EXPECT_TRUE(rc::check([] {
    ActorSettings settings = any_settings();
    settings = settings.with(settings.count % 3);
    Market market(settings);
    market.join(1);
    for (const std::uint16_t event :
         *rc::gen::scale(4, rc::gen::arbitrary<std::vector<std::uint16_t>>())) {
      const int kind = event % 8, choice = event / 8;
      if (kind == 0) market.join(1 + choice % 3);
      if (kind == 1 || kind == 2) market.leave(choice);
      if (kind > 2) market.deliver(choice % market.seats());
      RC_ASSERT(market.is_stuck() == (market.members() == 0));
      RC_ASSERT(market.is_settled());
      RC_ASSERT(std::ssize(market.alive) <= settings.with(market.seats()).rollouts_alive());
    }
  }));
}

TEST(Credits, DropARolloutThatCameTooLateAndKeepFewAlive) {
  Market market({.count = 8, .sync = Sync::async, .rollouts_per_batch = 4, .max_lag = 2});
  for (int i = 0; i < 700; ++i) market.deliver(1 + i % 7);
  EXPECT_GT(market.rounds, 100);
  const int dropped = market.dropped;
  market.deliver(0);
  EXPECT_EQ(market.dropped, dropped + 1);
  EXPECT_LE(market.alive.size(), 4U + 8U);
}

}  // namespace
}  // namespace troupe::test

#include "credits.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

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

  void deliver(int actor) {
    if (mailboxes_[actor].empty()) return;
    const Grant grant = mailboxes_[actor].front();
    mailboxes_[actor].pop_front();
    grant.delivery->version = grant.snapshot->version;
    if (!credits_.receive(grant.delivery)) {
      ++dropped;
      credits_.recycle(grant.delivery);
    }
    if (!credits_.batch().empty()) learn();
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
    RC_ASSERT(std::ssize(credits_.batch()) == settings_.rollouts_per_batch);
    int place = 0;
    for (const DeliveryPtr& delivery : credits_.batch()) {
      RC_ASSERT(rounds - delivery->version >= std::min(settings_.min_lag, rounds));
      RC_ASSERT(rounds - delivery->version <= settings_.max_lag);
      if (settings_.sync != Sync::async) RC_ASSERT(delivery->actor == place++);
    }
    credits_.publish(snapshot(++rounds));
  }

  void post() {
    for (const Grant& grant : std::exchange(credits_.grants(), {})) {
      alive.insert(grant.delivery);
      mailboxes_[grant.delivery->actor].push_back(grant);
    }
  }

  ActorSettings settings_;
  Credits credits_;
  std::vector<std::deque<Grant>> mailboxes_;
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

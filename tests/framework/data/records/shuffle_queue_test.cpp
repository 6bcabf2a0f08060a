#include "shuffle_queue.h"

#include <gmock/gmock.h>

#include <future>
#include <numeric>
#include <thread>

#include "support/graphs.h"
#include "support/process.h"

namespace troupe::test {
namespace {

using Numbers = std::vector<int>;

Numbers from_to(int first, int end) {
  Numbers numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

bool put(ShuffleQueue& queue, const Numbers& numbers) {
  return queue.enqueue(std::as_bytes(std::span(numbers)));
}

Numbers take(ShuffleQueue& queue, std::size_t count) {
  Numbers numbers(count);
  numbers.resize(queue.dequeue(std::as_writable_bytes(std::span(numbers))));
  return numbers;
}

bool is_waiting(const auto& future) {
  return future.wait_for(std::chrono::milliseconds(30)) == std::future_status::timeout;
}

TEST(ShuffleQueue, LosesAndDoublesNothingWithAnyThreadsAndSizes) {
  Random random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const std::size_t least = random.below(12);
    const ShuffleQueue::Settings settings{least + 1 + random.below(12), least,
                                          random.below(2) == 0};
    const std::size_t batch = 1 + random.below(30);
    const int producers = 1 + random.below(4);
    const int each = random.below(60);
    const int piece = 1 + random.below(20);
    ShuffleQueue queue(sizeof(int), settings, random.fork(trial));

    std::vector<std::future<std::vector<Numbers>>> consumers(1 + random.below(3));
    for (auto& consumer : consumers) {
      consumer = std::async(std::launch::async, [&] {
        std::vector<Numbers> batches;
        for (Numbers next; !(next = take(queue, batch)).empty();) batches.push_back(next);
        return batches;
      });
    }
    {
      std::vector<std::jthread> threads(producers);
      for (int p = 0; p < producers; ++p) {
        threads[p] = std::jthread([&, p] {
          for (int at = 0; at < each; at += piece) {
            EXPECT_TRUE(put(queue, from_to(p * each + at, p * each + std::min(at + piece, each))));
            EXPECT_LE(queue.size(), settings.capacity);
          }
        });
      }
    }
    queue.close();

    Numbers all;
    int smaller = 0;
    for (auto& consumer : consumers) {
      for (const Numbers& numbers : consumer.get()) {
        smaller += numbers.size() < batch ? 1 : 0;
        all.insert(all.end(), numbers.begin(), numbers.end());
      }
    }
    const std::size_t remainder = producers * each % batch;
    ASSERT_EQ(smaller, settings.smaller_last_batch && remainder > 0 ? 1 : 0) << trial;
    ASSERT_EQ(queue.size(), settings.smaller_last_batch ? 0 : remainder) << trial;
    for (const int left : take(queue, queue.size())) all.push_back(left);
    std::ranges::sort(all);
    ASSERT_EQ(all, from_to(0, producers * each)) << trial;
  }
}

TEST(ShuffleQueue, KeepsItsMinimumUntilItIsClosed) {
  ShuffleQueue queue(sizeof(int), {10, 4}, Random(1));
  put(queue, from_to(0, 6));
  EXPECT_TRUE(take(queue, 0).empty());
  EXPECT_EQ(take(queue, 2).size(), 2U);
  auto more = std::async(std::launch::async, [&] { return take(queue, 1); });
  EXPECT_TRUE(is_waiting(more));
  queue.close();
  EXPECT_EQ(more.get().size(), 1U);
  EXPECT_FALSE(put(queue, {9}));
  EXPECT_THAT(error_of([] { ShuffleQueue(1, {4, 4}, Random()); }), testing::HasSubstr("capacity"));
}

TEST(ShuffleQueue, AWaitingEnqueueOutlastsClosingButNotCancelling) {
  for (const bool cancels : {false, true}) {
    ShuffleQueue queue(sizeof(int), {3, 1, true}, Random(1));
    auto enqueued = std::async(std::launch::async, [&] { return put(queue, from_to(0, 9)); });
    ASSERT_TRUE(eventually([&] { return queue.size() == 3; }));
    EXPECT_TRUE(is_waiting(enqueued));
    cancels ? queue.cancel() : queue.close();
    EXPECT_EQ(take(queue, 20).size(), cancels ? 3U : 9U);
    EXPECT_EQ(enqueued.get(), !cancels);
  }
}

// Each of 6 orders is expected 1,000 times, with a deviation of 29.
TEST(ShuffleQueue, GivesEveryOrderEquallyOften) {
  std::map<Numbers, int> orders;
  for (int seed = 0; seed < 6000; ++seed) {
    ShuffleQueue queue(sizeof(int), {3, 0}, Random(seed));
    put(queue, {0, 1, 2});
    ++orders[take(queue, 3)];
  }
  EXPECT_EQ(orders.size(), 6U);
  for (const auto& [order, count] : orders) EXPECT_NEAR(count, 1000, 130);
}

}  // namespace
}  // namespace troupe::test

#include "channel.h"

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "waker.h"

namespace troupe::test {
namespace {

class Channels : public testing::Test {
 protected:
  Channels() {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    near_.emplace(ends[0]);
    far_.emplace(ends[1]);
  }

  /// It looks again only after a wake, so one that is lost fails the test.
  wire::Message receive(double seconds) {
    Timeout timeout(seconds);
    for (;;) {
      if (const auto message = near_->receive(1 << 30, timeout, waker_.wake())) return *message;
      for (int tenths = 0; !waker_.wait(); ++tenths) {
        if (tenths == 600) throw std::logic_error("a wake was lost");
      }
    }
  }

  Waker waker_{nullptr};
  std::optional<Channel> near_, far_;
};

TEST_F(Channels, CarryMessagesLargerThanTheSocketsBuffersAndLoseNoWake) {
  std::jthread echo([&] {
    try {
      for (;;) far_->send(far_->await(1 << 30));
    } catch (const ChannelClosed&) {
    }
  });
  for (int i = 0; i < 2000; ++i) {
    const std::vector<std::byte> body(i % 500 == 0 ? 1 << 20 : i, static_cast<std::byte>(i));
    near_->send({wire::Kind::commands, body});
    EXPECT_TRUE(std::ranges::equal(receive(0).body, body)) << i;
  }
  near_.reset();
}

TEST_F(Channels, TellSilenceFromAnEndAndGiveWhatCameBeforeIt) {
  EXPECT_THROW(receive(0.01), ChannelTimeout);
  far_->send({wire::Kind::failure, {}});
  far_.reset();
  EXPECT_EQ(receive(60).kind, wire::Kind::failure);
  EXPECT_THROW(receive(60), ChannelClosed);
}

}  // namespace
}  // namespace troupe::test

#include "cpu/spinning.h"

#include <gtest/gtest.h>

namespace troupe {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""us;

struct Spinner {
  /// Gives whether it may spin again straight afterwards.
  bool spins_for(Crowding::Clock::duration wait) {
    crowding.note_spin(now, now + wait);
    now += wait;
    return crowding.allows_spinning(now);
  }

  Crowding crowding;
  Crowding::Clock::time_point now = Crowding::Clock::now();
};

TEST(Crowding, ALongWaitNowAndThenDoesNotStopTheSpinning) {
  Spinner spinner;
  for (int round = 0; round < 10; ++round) {
    EXPECT_TRUE(spinner.spins_for(4ms));
    for (int i = 0; i < 20; ++i) EXPECT_TRUE(spinner.spins_for(50us));
  }
}

TEST(Crowding, LongWaitsInARowStopItForAWhile) {
  Spinner spinner;
  EXPECT_TRUE(spinner.spins_for(4ms));
  EXPECT_FALSE(spinner.spins_for(4ms));
  EXPECT_FALSE(spinner.crowding.allows_spinning(spinner.now + 50ms));

  spinner.now += 200ms;
  EXPECT_FALSE(spinner.spins_for(4ms)) << "one try shows that the core is still crowded";
  spinner.now += 200ms;
  EXPECT_TRUE(spinner.spins_for(50us));
}

}  // namespace
}  // namespace troupe

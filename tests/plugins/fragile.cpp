// An environment that is slow, or takes its whole process down.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <thread>

#include "troupe/plugin.h"

namespace {

using namespace troupe;

/// Every pixel shows whether to say 0 or 1. There are enough of them to go through shared memory.
class Fragile final : public Environment {
 public:
  Fragile(std::string fault, std::int64_t life, double seconds)
      : fault_(std::move(fault)), life_(life), seconds_(seconds) {
    if (fault_ == "company" && instances > 0) throw Error("this process has one already");
    ++instances;
  }
  ~Fragile() override { --instances; }

  void reset(Random& random, Observation observation) override {
    answer_ = random.below(2);
    std::ranges::fill(observation.field<float>(), 2 * answer_ - 1);
  }
  Outcome step(Action action, Random& random, Observation observation) override {
    std::this_thread::sleep_for(seconds_);
    if (--life_ == 0 && fault_ == "nan") return {.reward = NAN};
    if (life_ == 0) fail();
    right_ = action.choices[0] == answer_;
    reset(random, observation);
    return {.reward = right_ ? 1.0 : 0.0};
  }
  void metrics(std::span<double> values) const override { values[0] = right_ ? 1 : 0; }

 private:
  void fail() const {
    std::puts("last words");
    if (fault_ == "throw") throw Error("boom");
    if (fault_ == "exit") _exit(7);
    while (fault_ == "hang") pause();
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::abort();
  }

  static inline std::atomic<int> instances{0};

  std::string fault_;
  std::int64_t life_;
  std::chrono::duration<double> seconds_;
  int answer_ = 0;
  bool right_ = false;
};

}  // namespace

TROUPE_PLUGIN(registry) {
  registry.add_env("Fragile", "", [](const Options& options) {
    const std::string fault = options.text("fault", "abort", "how it ends");
    const std::int64_t life = options.integer("life", 0, {0}, "at which step; 0 is never");
    const double seconds = options.number("seconds", 0, {0}, "how long a step sleeps");
    return EnvFactory::of({Space::box({300}, {-1}, {1}), Space::discrete(2), 10, false, {"right"}},
                          [=] { return std::make_unique<Fragile>(fault, life, seconds); });
  });
}

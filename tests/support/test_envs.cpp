#include "support/test_envs.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>

#include "builtin_agents.h"
#include "builtin_envs.h"
#include "modules.h"

extern "C" void troupe_plugin(troupe::Registry& registry);  // docs/examples/my_env

namespace troupe::test {
namespace {

class Counter : public Environment {
 public:
  static EnvSpec spec() { return {Space::box({1}, {0}, {3}), Space::discrete(2), 3}; }

  void reset(Random& /*random*/, Observation observation) override {
    observation.set({count_ = 0});
  }
  Outcome step(Action /*action*/, Random& /*random*/, Observation observation) override {
    observation.set({++count_});
    return {.reward = 1};
  }

 private:
  double count_ = 0;
};

class Faulty final : public Environment {
 public:
  Faulty(std::string fault, std::int64_t step) : fault_(std::move(fault)), fault_step_(step) {}

  void reset(Random& /*random*/, Observation observation) override { show(observation, ""); }
  Outcome step(Action /*action*/, Random& /*random*/, Observation observation) override {
    const std::string fault = ++steps_ >= fault_step_ ? fault_ : "";
    if (fault == "throw") throw std::runtime_error("boom");
    if (fault == "hang") std::this_thread::sleep_for(std::chrono::hours(1));
    show(observation, fault);
    return {.reward = fault == "nan_reward" ? NAN : fault == "huge_reward" ? 3e38 : 1};
  }

 private:
  static void show(Observation observation, const std::string& fault) {
    observation.set({0, fault == "nan_observation" ? NAN : 0});
    observation.set({fault == "bad_gear" ? 2.0 : 0.0}, 1);
    std::ranges::fill(observation.action_mask(), fault == "empty_mask" ? 0 : 1);
  }

  std::string fault_;
  std::int64_t fault_step_;
  std::int64_t steps_ = 0;
};

EnvFactory make_faulty(const Options& options) {
  const std::string fault = options.text("fault", "", "what goes wrong");
  const std::int64_t step = options.integer("step", 5, {}, "from which step");
  const std::int64_t instance = options.integer("instance", 2, {}, "in which one; -1 is all");
  const Space observation =
      Space::dict({{"position", Space::box({2}, {-1}, {1})}, {"gear", Space::discrete(3, -1)}});
  return EnvFactory::of({observation, Space::discrete(2), 10, true},
                        [=, made = std::make_shared<std::atomic<int>>()] {
                          const bool chosen = (*made)++ == instance || instance < 0;
                          return std::make_unique<Faulty>(chosen ? fault : "", step);
                        });
}

class Parent final : public Counter {
 public:
  explicit Parent(std::string log) : log_(std::move(log)) {
    std::string program = "sleep";
    std::string seconds = "60";
    const std::array<char*, 3> arguments{program.data(), seconds.data(), nullptr};
    if (posix_spawnp(&child_, "sleep", nullptr, nullptr, arguments.data(), environ) != 0) {
      throw Error("cannot start a child");
    }
    std::ofstream(log_, std::ios::app) << "started " + std::to_string(child_) + "\n";
  }
  Parent(const Parent&) = delete;
  Parent& operator=(const Parent&) = delete;
  ~Parent() override {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
    std::ofstream(log_, std::ios::app) << "closed\n";
  }

 private:
  std::string log_;
  pid_t child_ = 0;
};

/// Each of five fields shows one bit. The action has five parts, and pays 1 for each that matches.
class Mixed final : public EnvironmentWith<std::array<int, 5>> {
 public:
  explicit Mixed(std::string actions) : actions_(std::move(actions)) {}

  static EnvSpec spec(const std::string& actions) {
    const Space codes = Space::tuple(
        {Space::discrete(2, -1), Space::multi_discrete({3, 2}, {0, 5}), Space::multi_binary({2})});
    const Space observation = Space::dict({{"image", Space::box({2, 6, 6}, {0}, {255}, DType::u8)},
                                           {"level", Space::box({1, 2}, {-1}, {1}, DType::f64)},
                                           {"codes", codes}});
    if (actions == "multi_binary") return {observation, Space::multi_binary({5})};
    if (actions == "box") return {observation, Space::box({5}, {0, 0, 0, 0, -INFINITY}, {1})};
    return {observation, Space::multi_discrete({2, 2, 3, 3, 4}, {0, 0, -1, -1, -2})};
  }

  void reset(Random& random, Observation observation) override {
    for (int& bit : state_) bit = random.below(2);
    const std::span<std::uint8_t> image = observation.field<std::uint8_t>(0);
    for (int i = 0; i < std::ssize(image); ++i) image[i] = i / 36 == state_[0] ? 100 : 0;
    observation.set({0, 2.0 * state_[1] - 1}, 1);
    observation.set({state_[2] - 1.0}, 2);
    observation.set({1, state_[3] + 5.0}, 3);
    observation.set({1.0 * state_[4], 1}, 4);
  }

  Outcome step(Action action, Random& /*random*/, Observation /*observation*/) override {
    double matches = 0;
    for (std::size_t i = 0; i < state_.size(); ++i) {
      const int choice =
          actions_ == "box" ? static_cast<int>(action.values[i] > 0.5) : action.choices[i];
      matches += choice == state_[i] ? 1 : 0;
    }
    return {.reward = matches, .terminated = true};
  }

 private:
  std::string actions_;
};

EnvFactory make_reference(const Options& options) {
  const std::string task = options.text("task", "discrete", "which spaces");
  EnvSpec spec{Space::box({3}, {-9}, {9}), Space::discrete(3)};
  if (task == "pixels") spec.observation = Space::box({6, 6, 1}, {0}, {255}, DType::u8);
  if (task == "box") spec.action = Space::box({2}, {-1}, {1});
  if (task == "masked") spec.action = Space::multi_discrete({3, 2});
  spec.action_masks = task == "masked";
  return {spec};
}

}  // namespace

void add_everything(Registry& registry) {
  add_builtin_agents(registry);
  add_builtin_envs(registry, find_entry_point);
  troupe_plugin(registry);
  registry.add_env("Counter", "", [](const Options&) {
    return EnvFactory::of(Counter::spec(), [] { return std::make_unique<Counter>(); });
  });
  registry.add_env("Faulty", "", make_faulty);
  registry.add_env("Parent", "", [](const Options& options) {
    const std::string log = options.text("log", "", "the file");
    return EnvFactory::of(Counter::spec(), [=] { return std::make_unique<Parent>(log); });
  });
  registry.add_env("Mixed", "", [](const Options& options) {
    const std::string actions = options.text("actions", "multi_discrete", "the kind of action");
    return EnvFactory::of(Mixed::spec(actions), [=] { return std::make_unique<Mixed>(actions); });
  });
  registry.add_env("Reference", "", make_reference);
}

}  // namespace troupe::test

// Trains from a program's own main, on an environment that lives in the program: own_main RUN
#include <cstdio>

#include "troupe/run.h"

using namespace troupe;

// Say which of three doors is lit.
class Doors final : public EnvironmentWith<int> {
  void reset(Random& random, Observation observation) override {
    state_ = random.below(3);
    observation.set({1.0 * state_});
  }
  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    observation.set({1.0 * state_});
    return {.reward = action.choices[0] == state_ ? 1.0 : 0.0, .terminated = true};
  }
};

void add_doors(Registry& registry) {
  registry.add_env("Doors", "pick the lit door", [](const Options&) {
    return EnvFactory::of({Space::discrete(3), Space::discrete(3)},
                          [] { return std::make_unique<Doors>(); });
  });
}

int main(int argc, char** argv) try {
  // With more arguments, such as "eval RUN", this is the troupe command with Doors in it.
  if (argc != 2 || argv[1][0] == '-') return run_command_line(argc, argv, add_doors);

  bool learned = false;
  const RunResult result = train({
      .config = R"({"env": {"id": "Doors"}, "agent": {"type": "a3c"}, "stop": {"seconds": 60}})",
      .out = argv[1],
      .add = add_doors,
      .on_progress = [&](const RunProgress& now) { learned = now.mean_return > 0.95; },
      .on_notice = [](const std::string& text) { std::fprintf(stderr, "%s\n", text.c_str()); },
      .should_stop = [&] { return learned; },
  });
  std::printf("return %.2f after %.1f s\n", result.progress.mean_return.value_or(0),
              result.progress.seconds);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

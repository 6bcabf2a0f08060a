// Times one call of the inference library: policy_benchmark FILE
#include <benchmark/benchmark.h>

#include <cstdio>
#include <vector>

#include "troupe/policy.h"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  TroupePolicy* policy = nullptr;
  if (const char* error = argc == 2 ? troupe_policy_load(argv[1], &policy) : "name a policy file") {
    std::fprintf(stderr, "%s\n", error);
    return 2;
  }
  benchmark::RegisterBenchmark("act", [&](benchmark::State& state) {
    std::vector<float> seen(troupe_policy_observation_size(policy), 1);
    std::vector<float> action(troupe_policy_action_size(policy));
    while (state.KeepRunning()) {
      seen[0] = 1 - seen[0];
      const char* error = troupe_policy_act(policy, seen.data(), seen.size(), nullptr, 0,
                                            action.data(), action.size());
      if (error != nullptr) state.SkipWithError(error);
    }
  });
  benchmark::RunSpecifiedBenchmarks();
  troupe_policy_free(policy);
}

#include "cpu/instruction_set.h"

#include <fmt/core.h>

#include <cstdlib>

#include "cpu/thread_team.h"
#include "modules.h"
#include "op_registry.h"
#include "text.h"
#include "troupe/error.h"

namespace troupe {

std::vector<std::string> usable_instruction_sets() {
  std::vector<std::string> sets{"baseline"};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    sets.emplace_back("avx2");
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd")) {
      sets.emplace_back("avx512");
    }
  }
#endif
  return sets;
}

std::string chosen_instruction_set() {
  const std::vector<std::string> usable = usable_instruction_sets();
  const char* requested = std::getenv("TROUPE_CPU");
  if (requested == nullptr || *requested == '\0') return usable.back();
  for (const std::string& set : usable) {
    if (same_name(set, requested)) return set;
  }
  throw ConfigError(fmt::format("TROUPE_CPU is \"{}\", but this processor can run only {}",
                                requested, join(usable)));
}

void add_cpu_kernels(OpRegistry& registry, const std::string& instruction_set) {
  std::vector<KernelDef> kernels;
  load_module<void(std::vector<KernelDef>*, Share)>("cpu_" + instruction_set, "troupe_cpu_kernels")(
      &kernels, ThreadTeam::share);
  for (KernelDef& kernel : kernels) registry.add(std::move(kernel));
}

}  // namespace troupe

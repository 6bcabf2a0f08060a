#include "cpu/instruction_set.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "op_registry.h"
#include "spelling.h"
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
  const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  const auto path = prefix / TROUPE_MODULE_DIR / ("libtroupe_cpu_" + instruction_set + ".so");
  // Never closed: the kernels may be in use until the process ends.
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module == nullptr ? nullptr : dlsym(module, "troupe_cpu_kernels");
  if (entry == nullptr) throw Error(fmt::format("cannot load the CPU kernels: {}", dlerror()));

  std::vector<KernelDef> kernels;
  reinterpret_cast<void (*)(std::vector<KernelDef>*)>(entry)(&kernels);
  for (KernelDef& kernel : kernels) registry.add(std::move(kernel));
}

}  // namespace troupe

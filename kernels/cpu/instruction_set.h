#pragma once

#include <string>
#include <vector>

namespace troupe {

class OpRegistry;

/// The instruction sets that this processor can run, from "baseline" to the widest.
std::vector<std::string> usable_instruction_sets();

/// The widest usable one, unless the environment variable TROUPE_CPU names another.
std::string chosen_instruction_set();

/// Loads the module that was built for this instruction set, and registers its kernels.
void add_cpu_kernels(OpRegistry& registry, const std::string& instruction_set);

}  // namespace troupe

// What this process may use, with affinity masks and container limits respected.
#pragma once

#include <cstddef>

namespace troupe {

int usable_cores();
std::size_t usable_memory_bytes();

}  // namespace troupe

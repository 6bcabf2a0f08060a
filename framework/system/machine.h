// What this process may use, within its affinity mask and its container's limits.
#pragma once

#include <cstddef>
#include <filesystem>

namespace troupe {

// `root` holds proc/ and sys/.
int usable_cores(const std::filesystem::path& root = "/");
std::size_t usable_memory_bytes(const std::filesystem::path& root = "/");

}  // namespace troupe

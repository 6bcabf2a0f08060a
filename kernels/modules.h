// Kernel modules: shared libraries that lie beside the executable and are loaded when needed.
#pragma once

#include <filesystem>
#include <string>

namespace troupe {

/// The file of the module with this name, such as "cuda" or "cpu_avx2".
std::filesystem::path module_path(const std::string& name);

/// Throws `Error` with the loader's reason. A module is never closed, since its kernels may be in
/// use until the process ends.
void* find_entry_point(const std::string& name, const char* symbol);

template <class Function>
Function* load_module(const std::string& name, const char* symbol) {
  return reinterpret_cast<Function*>(find_entry_point(name, symbol));
}

}  // namespace troupe

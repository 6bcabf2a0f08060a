// Modules: shared libraries that lie in the installed tree and are loaded when needed.
#pragma once

#include <filesystem>
#include <string>

namespace troupe {

/// A path in the tree, built or installed, that the running code belongs to.
std::filesystem::path installed_path(const std::filesystem::path& relative);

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

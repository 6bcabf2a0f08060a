#include "modules.h"

#include <dlfcn.h>

#include "troupe/error.h"

namespace troupe {

std::filesystem::path module_path(const std::string& name) {
  const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  return prefix / TROUPE_MODULE_DIR / ("libtroupe_" + name + ".so");
}

void* find_entry_point(const std::string& name, const char* symbol) {
  void* module = dlopen(module_path(name).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module == nullptr ? nullptr : dlsym(module, symbol);
  if (entry == nullptr) throw Error("cannot load the " + name + " kernels: " + dlerror());
  return entry;
}

}  // namespace troupe

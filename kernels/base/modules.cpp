#include "modules.h"

#include <dlfcn.h>
#include <link.h>

#include "troupe/error.h"

namespace troupe {

std::filesystem::path installed_path(const std::filesystem::path& relative) {
  // This code lies in lib/libtroupe.so, or in a test under bin/, whose entry has no name.
  static const std::filesystem::path prefix = [] {
    Dl_info info{};
    link_map* object = nullptr;
    dladdr1(reinterpret_cast<void*>(&installed_path), &info, reinterpret_cast<void**>(&object),
            RTLD_DL_LINKMAP);
    const bool named = object != nullptr && object->l_name[0] != '\0';
    return std::filesystem::canonical(named ? object->l_name : "/proc/self/exe")
        .parent_path()
        .parent_path();
  }();
  return prefix / relative;
}

std::filesystem::path module_path(const std::string& name) {
  return installed_path(TROUPE_MODULE_DIR) / ("libtroupe_" + name + ".so");
}

void* find_entry_point(const std::string& name, const char* symbol) {
  void* module = dlopen(module_path(name).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module == nullptr ? nullptr : dlsym(module, symbol);
  if (entry == nullptr) throw Error("cannot load the " + name + " module: " + dlerror());
  return entry;
}

}  // namespace troupe

#include "plugins.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "c_environment.h"
#include "change_rules.h"
#include "special_options.h"
#include "text.h"
#include "troupe/version.h"

namespace troupe {
namespace {

constexpr const char* kRebuildAdvice = "; build it again against this Troupe, " TROUPE_VERSION;

template <class Function>
Function* entry_point(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

void* open_library(const std::string& file) {
  if (void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  std::string reason = dlerror();
  if (reason.starts_with(file + ": ")) reason.erase(0, file.size() + 2);
  const bool ours =
      reason.starts_with("libtroupe.so") ||
      (reason.starts_with("undefined symbol") && reason.find("6troupe") != std::string::npos);
  throw Error(reason + (ours ? kRebuildAdvice : ""));
}

void register_library(void* library, Registry& registry) {
  auto* add = entry_point<void(Registry&)>(library, "troupe_plugin");
  auto* version = entry_point<const char*()>(library, "troupe_plugin_version");
  auto* c_env = entry_point<decltype(troupe_env)>(library, "troupe_env");
  const bool is_cpp = add != nullptr && version != nullptr;
  if (!is_cpp && c_env == nullptr) {
    throw Error("it has no entry point; it needs TROUPE_PLUGIN in C++, or troupe_env in C");
  }
  if (is_cpp) {
    if (std::string_view(version()) != TROUPE_VERSION) {
      throw Error(fmt::format("it was built for Troupe {}{}", version(), kRebuildAdvice));
    }
    add(registry);
  }
  for (std::uint32_t index = 0; c_env != nullptr && c_env(index) != nullptr; ++index) {
    const TroupeEnv table = checked_table(*c_env(index));
    registry.add_env(table.id, table.help, [table](const Options& options) {
      return make_c_environment(table, options);
    });
  }
}

}  // namespace

void load_plugin(const std::string& file, Catalog& catalog) {
  try {
    std::error_code error;
    const std::string path = std::filesystem::canonical(file, error);
    if (error)
      throw Error(error.message() + "; has it been built? If it has moved, give it with --plugin");
    if (std::filesystem::is_directory(path)) throw Error("it is a folder, not a shared library");
    const auto is_same = [&](const std::string& other) {
      return std::filesystem::equivalent(other, path, error);
    };
    if (std::ranges::any_of(catalog.plugins, is_same)) return;
    const std::vector<std::string> before = keys_of(catalog.envs());
    register_library(open_library(path), catalog);
    std::ranges::set_difference(keys_of(catalog.envs()), before,
                                std::inserter(catalog.plugin_envs, catalog.plugin_envs.end()));
    catalog.plugins.push_back(std::filesystem::absolute(file));
  } catch (const std::exception& error) {
    throw ConfigError(fmt::format("cannot load the plug-in {}: {}", file, error.what()));
  }
}

Catalog with_configured_plugins(const Options& root, Catalog catalog,
                                const ReadingContext& context) {
  const std::vector<std::string> given = catalog.plugins;
  const auto file_name = [](const std::filesystem::path& path) { return path.filename(); };
  for (const std::string& file :
       read_paths_beside_config(on_change(root, change::kOnlyLocation), "plugins", {},
                                "shared libraries with more environments, agents and ops")) {
    if (context.permits || std::ranges::count(given, file_name(file), file_name) > 0) continue;
    context.before_running({file_name(file), "the plug-in " + file, {file}});
    try {
      load_plugin(file, catalog);
    } catch (const ConfigError& error) {
      root.refuse("plugins", fmt::format("has a fault: {}", error.what()));
    }
  }
  record_as(root, "plugins", catalog.plugins);
  return catalog;
}

}  // namespace troupe

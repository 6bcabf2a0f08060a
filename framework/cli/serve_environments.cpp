#include <cstdio>
#include <nlohmann/json.hpp>

#include "commands.h"
#include "config_reader.h"
#include "plugins.h"
#include "serving.h"

namespace troupe::cli {

int work(Catalog catalog) {
  std::setvbuf(stdout, nullptr, _IONBF, 0);  // so that a crash loses nothing that was printed
  const bool ended_well = serve_environments([&](const Json& setup) {
    for (const Json& file : setup.at("plugins")) load_plugin(file.get<std::string>(), catalog);
    const auto entry = catalog.envs().find(setup.at("id").get<std::string>());
    if (entry == catalog.envs().end()) {
      throw Error(
          "an environment process has only the built-in environments and those of plug-ins");
    }
    ConfigReader reader(Config::parse(setup.dump(), "the environment process's setup"));
    return entry->second.make(reader.root().section("options"));
  });
  return ended_well ? 0 : 1;
}

}  // namespace troupe::cli

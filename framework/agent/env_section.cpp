#include "env_section.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "special_options.h"
#include "spelling.h"

namespace troupe {

EnvSetup read_env(const Options& options, const Catalog& catalog, const ReadingContext& context) {
  const Json* given = peek(options, "id");
  const std::string written(
      given != nullptr && given->is_string() ? trim(given->get_ref<const std::string&>()) : "");
  const bool python = has_prefix(written, kGymnasiumPrefix);
  const bool external = has_prefix(written, kExternalPrefix);
  std::vector<std::string> ids = keys_of(catalog.envs());
  if (python || external) {
    ids = {written};
  } else if (!written.empty() && !nearest(written, ids)) {
    options.refuse("id", fmt::format(R"(cannot be {}{}; or for Gymnasium's write {}, )"
                                     R"(and for a plug-in's list its library under "plugins")",
                                     excerpt(written), suggest(written, ids),
                                     excerpt(std::string(kGymnasiumPrefix) + written)));
  }
  const std::string id =
      options.choice("id", "", ids, "the environment; or gymnasium:ID, or external:HOST:PORT");
  const bool isolated =
      options.only_if(!python && !external, "the environment is built in or a plug-in's")
          .flag("isolated", false, "run it in worker processes, so that a crash can be survived");
  declare_other_kinds(id, options);

  if (python) return read_gymnasium_env(id, options, context);
  if (external) return read_external_env(id, options, context);
  EnvFactory factory = catalog.envs().at(id).make(options.section("options"));
  if (isolated) return read_isolated_env(id, factory.spec, options, catalog.plugins, context);
  return {id, std::move(factory), options};
}

}  // namespace troupe

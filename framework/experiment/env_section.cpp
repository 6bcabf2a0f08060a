#include "env_section.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include "change_rules.h"
#include "config_changes.h"
#include "gymnasium_env.h"
#include "policy_groups.h"
#include "special_options.h"
#include "text.h"

namespace troupe {

namespace {

EnvSetup read_by_kind(const Options& options, const Catalog& catalog,
                      const ReadingContext& context) {
  const Json* given = peek(options, "id");
  const std::string written(
      given != nullptr && given->is_string() ? trim(given->get_ref<const std::string&>()) : "");
  const bool python = !python_prefix_of(written).empty();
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
  const std::string id = on_change(options, external ? 0 : change::kRefused | change::kRetiresBest)
                             .choice("id", "", ids,
                                     "the environment; or gymnasium:ID, pettingzoo:ID, "
                                     "openspiel:GAME or external:HOST:PORT");
  const bool isolated =
      on_change(options, change::kNewEpisodes)
          .only_if(!python && !external, "the environment is built in or a plug-in's")
          .flag("isolated", false, "run it in subprocesses, so that a crash can be survived");
  declare_other_kinds(id, options);

  if (python) return read_gymnasium_env(id, options, context);
  if (external) return read_external_env(id, options, context);
  EnvFactory factory =
      catalog.envs().at(id).make(on_change(options, change::kTask).section("options"));
  EnvSetup env(id, std::move(factory), options, {.max_restarts = isolated ? kUsualRestarts : 0});
  if (isolated) {
    isolator(options, catalog.plugins, context)(env);
  } else if (catalog.plugin_envs.contains(id)) {
    env.isolate = isolator(options, catalog.plugins, context);
  }
  return env;
}

/// A name also stands for the fields within it. Gives the names that fit none.
std::vector<std::string> mark_critic_only(EnvSetup& env, const std::vector<std::string>& names) {
  std::vector<std::string> unused = names;
  for (Field& field : env.fields) {
    const auto covers = [&](const std::string& name) {
      return first_within({field.name}, {name}).has_value();
    };
    field.for_critic = std::ranges::any_of(names, covers);
    std::erase_if(unused, covers);
  }
  return unused;
}

std::vector<std::string> read_critic_only(const Options& options, const EnvSpec& spec) {
  const Json given = read_verbatim(
      on_change(options, change::kWeights), "critic_only", Json(spec.critic_only),
      "fields of the observation that only a critic sees; state is a game's whole state");
  if (!std::all_of(given.begin(), given.end(), [](const Json& name) { return name.is_string(); }))
    options.refuse("critic_only", "must be a list of names");
  return given;
}

}  // namespace

EnvSetup view_of_player(const EnvSetup& game, int player) {
  EnvSetup view = game.as_player(
      player, game.spec().game->state && std::ranges::count(game.critic_only, "state") > 0);
  mark_critic_only(view, view.critic_only);
  return view;
}

EnvSetup read_env(const Options& options, const Catalog& catalog, const ReadingContext& context) {
  EnvSetup env = read_by_kind(options, catalog, context);
  env.critic_only = read_critic_only(options, env.spec());
  if (env.spec().game) env = view_of_player(env, context.main_player(*env.spec().game));
  std::vector<std::string> names;
  for (const Field& field : env.fields) {
    if (!field.name.empty()) names.push_back(field.name);
  }
  for (const std::string& name : mark_critic_only(env, env.critic_only))
    options.refuse("critic_only", "names no field in " + excerpt(name) + suggest(name, names));
  if (std::ranges::all_of(env.fields, &Field::for_critic))
    options.refuse("critic_only", "leaves the policy nothing to see");
  read_layouts(env, options, context.convolutions, context.has_trained || context.permits,
               context.run_config.get());
  return env;
}

void require_same_inputs(const EnvSetup& first, const std::string& name_of_first,
                         const EnvSetup& env, const Options& options) {
  const auto describe = [](const EnvSetup& each) {
    return each.describe_spaces() + (each.mask_size > 0 ? ", masked" : "");
  };
  if (!env.has_shapes_of(first) && describe(env) == describe(first))
    options.refuse("layout", "must be as in " + name_of_first);
  if (!env.has_shapes_of(first)) {
    options.refuse("id", fmt::format("must have the same shapes as {}, {}, but has {}",
                                     name_of_first, describe(first), describe(env)));
  }
  if (env.frame_stack != first.frame_stack) {
    options.refuse("frame_stack",
                   fmt::format("must be {}, as in {}", first.frame_stack, name_of_first));
  }
}

}  // namespace troupe

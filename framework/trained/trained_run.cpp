#include "trained_run.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bridged_env.h"
#include "config_changes.h"
#include "evaluation.h"
#include "learner_state.h"
#include "read_experiment.h"
#include "roles.h"
#include "stored_config.h"
#include "text.h"

namespace troupe {
namespace {

Checkpoint newest_weights(const RunReader& run, bool averaged, const Notice& notice) {
  std::optional<Checkpoint> newest = run.newest_checkpoint(notice);
  if (!newest) {
    const std::vector<std::string> others = run.checkpoint_names();
    throw ConfigError(run.path().string() +
                      (others.empty()
                           ? " has no checkpoint yet; checkpoint.every_seconds sets when one comes"
                           : " has no last checkpoint; --weights can name " + join(others)));
  }
  if (averaged && !WeightAverage::take_over(newest->tensors)) {
    throw ConfigError(fmt::format(
        "{} has no averaged weights at step {}; they begin with an update after swa.start_step",
        run.path().string(), newest->steps));
  }
  return std::move(*newest);
}

/// The run's config with one task as its "env", and without what only training needs.
Config config_to_play(const RunReader& run, const Checkpoint& checkpoint, std::int64_t task) {
  const Config stored = run.config();
  Json json = stored.json();
  const Json later = run.config_in(checkpoint).value("next_tasks", Json::array());
  if (task > std::ssize(later))
    throw Error("the checkpoint is in a task that its config does not have");
  if (task > 0) json["env"] = later[task - 1].value("env", Json());
  json.erase("next_tasks");
  json.erase("evaluation");
  return Config::parse(json_text(json), stored.source(), run.path());
}

void change_env_id(Config& config, const std::string& id) {
  config.set("env.id=" + id);
  for (const std::string& key : keys_not_for(id)) config.set("env." + key + "=null");
  // Its default would be the run's own folder.
  if (!python_prefix_of(id).empty() && value_at(config.json(), "env.python_path").is_null())
    config.set("env.python_path=[]");
}

/// A resume may have changed the environment since these weights were saved.
void mention_other_env(const Json& trained, const Json& stored, const ChangeRules& rules,
                       const Notice& notice) {
  if (const auto key = rules.first_with(change::kOtherReturns, differences(trained, stored))) {
    notice(fmt::format("these weights were trained with {} at {}, and the run now has {}", *key,
                       excerpt(value_at(trained, *key)), excerpt(value_at(stored, *key))));
  }
}

/// It is the same whichever weights play, so that their scores compare.
std::int64_t bound_of_run(const RunReader& run, const Experiment& experiment) {
  std::int64_t longest = 0;
  for (const char* name : {"last", "best"}) {
    try {
      if (const std::optional<Checkpoint> checkpoint = run.checkpoint(name))
        longest = std::max(longest, longest_episode_in(checkpoint->tensors));
    } catch (const DamagedCheckpoint&) {  // it is named when its weights are asked for
    }
  }
  return episode_bound(experiment, longest);
}

}  // namespace

Checkpoint find_weights(const RunReader& run, const std::string& weights, const Notice& notice) {
  if (weights == "last" || weights == "swa") return newest_weights(run, weights == "swa", notice);
  std::vector<std::string> names = run.checkpoint_names();
  for (const std::string& name : {weights, std::string(kNumberedPrefix) + weights}) {
    if (std::ranges::count(names, name) == 0) continue;
    if (std::optional<Checkpoint> found = run.checkpoint(name)) return std::move(*found);
  }
  if (std::error_code ignored; std::filesystem::is_regular_file(weights, ignored))
    return read_checkpoint(Path(weights));
  if (weights == "best" && !names.empty()) {
    throw ConfigError(run.path().string() +
                      " has no best checkpoint; release 0.1 kept one only with evaluations");
  }
  throw ConfigError(fmt::format("--weights {} is neither a file nor a checkpoint of {}{}", weights,
                                run.path().string(),
                                names.empty() ? ", which has none yet" : suggest(weights, names)));
}

void require_same_network(const std::string& trained, const Experiment& experiment, const Path& run,
                          const std::vector<std::string>& except) {
  const Json before = with_later_keys(parse_json(trained));
  const Json now = parse_json(experiment.resolved);
  std::vector<std::string> changed =
      chosen_first(differences(before, now, experiment.declarations), now, experiment.declarations);
  std::erase_if(changed,
                [&](const std::string& key) { return first_within({key}, except).has_value(); });
  if (const auto key = experiment.change_rules.first_with(change::kOtherNetwork, changed)) {
    throw ConfigError(fmt::format("{} differs from what the weights of {} were trained with, {}",
                                  *key, run.string(), excerpt(value_at(before, *key))));
  }
}

void warn_of_changed_code(const Checkpoint& checkpoint, const Experiment& experiment,
                          const Notice& notice) {
  for (const std::string& code : changed_code(checkpoint.code, experiment))
    notice(fmt::format("warning: {} has changed since the weights were trained with it", code));
}

TrainedRun TrainedRun::load(const PolicyChoice& choice, const Catalog& catalog,
                            const ReadingContext& given_context) {
  const RunReader run(choice.run);
  const ReadingContext context = context_for(run, choice.allowed, given_context);
  Checkpoint checkpoint = find_weights(run, choice.weights, context.notice);
  const Role role = role_in(checkpoint.tensors, choice.task);
  Config config = config_to_play(run, checkpoint, role.task);
  const Json stored = config.json();
  const auto read_changed = [&] {
    for (const std::string& setting : choice.settings) config.set(setting);
    if (config.is_overridden("evaluation")) {
      throw ConfigError(
          "the section evaluation is for training; here use --episodes, --env or --set env.KEY");
    }
    return read_experiment(config, catalog, context, role);
  };
  ExperimentPtr experiment =
      choice.env_id ? read_experiment(config, catalog, context, role) : read_changed();
  if (choice.env_id) {
    if (!same_name(*choice.env_id, experiment->model.env.id)) change_env_id(config, *choice.env_id);
    const ExperimentPtr own = std::exchange(experiment, read_changed());
    if (own->model.env.describe_spaces() != experiment->model.env.describe_spaces()) {
      throw ConfigError(
          fmt::format("{} has {}, but the policy was trained for {}", experiment->model.env.id,
                      experiment->model.env.describe_spaces(), own->model.env.describe_spaces()));
    }
  }
  if (role.task == 0)
    mention_other_env(run.config_in(checkpoint), stored, experiment->change_rules, context.notice);
  require_same_network(checkpoint.config, *experiment, choice.name());
  warn_of_changed_code(checkpoint, *experiment, context.notice);
  // The lengths of training say nothing of another environment, or of one whose limit was lifted.
  const bool follows_training =
      experiment->model.env.time_limit == 0 && !config.is_overridden("env.time_limit");
  const std::int64_t bound = follows_training ? bound_of_run(run, *experiment) : kLongestEpisode;
  return {experiment, std::move(checkpoint), bound};
}

TrainedRun TrainedRun::for_player(const std::optional<std::string>& name) const {
  const GameSpec* game = experiment->game();
  if (name && game == nullptr)
    throw ConfigError(experiment->model.env.id + " has no players to name");
  if (!name && experiment->policies.size() > 1) {
    throw ConfigError(fmt::format("the run has several policies, so name a player, such as {}",
                                  game->players[0].name));
  }
  const std::size_t policy = name ? experiment->policy_of(find_player(*game, *name)) : 0;
  if (policy == 0) return *this;
  TrainedRun own{experiment->policies[policy].experiment, checkpoint, episode_bound};
  own.checkpoint.tensors =
      tensors_within(checkpoint.tensors, prefix_of_policy(*experiment, policy));
  return own;
}

void TrainedRun::load_into(VariableStore& store) const {
  try {
    store.import_variables(checkpoint.tensors);
  } catch (const Error& error) {
    throw ConfigError(
        fmt::format("the checkpoint does not fit {}: {}", experiment->model.env.id, error.what()));
  }
}

}  // namespace troupe

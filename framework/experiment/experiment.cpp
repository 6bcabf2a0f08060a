#include "experiment.h"

#include <fmt/core.h>
#include <algorithm>
#include "batch_source.h"
#include "text.h"

namespace troupe {

std::int64_t Experiment::update_envs(const ActorSettings& settings) const {
  const std::int64_t rollouts = settings.own_variants ? 1 : settings.rollouts_per_batch;
  return batch_source(model.traits).width(model, rollouts * settings.streams_each());
}

std::size_t Experiment::policy_of(int player) const {
  const auto plays = [&](const GamePolicy& policy) {
    return std::ranges::count(policy.players, player) > 0;
  };
  return std::ranges::find_if(policies, plays) - policies.begin();
}

std::vector<const EnvSetup*> Experiment::all_envs() const {
  std::vector<const EnvSetup*> envs{&model.env};
  for (const Task& task : next_tasks) envs.push_back(&task.env);
  if (evaluation.env) envs.push_back(&*evaluation.env);
  return envs;
}

int Experiment::envs_in_a_process(const EnvSetup& env) const {
  if (env.fixed_batch) return *env.fixed_batch;
  // Learning from records plays none, so only a built-in one is known to allow several.
  if (data) return env.in_process && !env.isolate ? actors.envs_each : 1;
  if (!env.in_process) return actors.envs_each / (actors.double_buffer ? 2 : 1);
  return actors.envs_each * std::max(actors.count, 1);
}

std::int64_t least_replay_size(const Experiment& experiment, int actors) {
  return 2 * (experiment.model.env.frame_stack + 1) * actors * experiment.actors.learners.count *
         experiment.actors.streams_each();
}

std::string advice_to_lower(const Experiment& experiment, const std::vector<std::string>& keys) {
  std::vector<std::string> present;
  for (const Declaration& option : experiment.declarations) {
    if (option.condition.empty() && std::ranges::count(keys, option.path) > 0)
      present.push_back(option.path);
  }
  return fmt::format("lower one of {}, or shrink the network", join(present));
}

}  // namespace troupe

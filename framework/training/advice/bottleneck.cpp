#include "bottleneck.h"

#include <fmt/core.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include "learning_kind.h"
#include "machine.h"
#include "text.h"

namespace troupe {

TimeSplit split_time(const TimeSpent& spent, double seconds, const Experiment& experiment,
                     bool on_cpu, double remote_actors) {
  const bool has_workers = remote_actors > 0;
  const int count = experiment.actors.count;
  const double at_once =
      remote_actors +
      (experiment.model.env.in_process ? std::min(count, experiment.threads) : count);
  double left = 1;
  const auto take = [&](double wall_seconds) {
    const double share = std::clamp(wall_seconds / seconds, 0.0, left);
    left -= share;
    return share;
  };
  // While the learner has the only thread, an answer from another process lies unread.
  const double exclusive = experiment.threads == 1 && on_cpu && !has_workers ? spent.learner : 0;
  const double certain = take(exclusive);
  TimeSplit split{{take(spent.environment / at_once), take(spent.acting / at_once),
                   certain + take(spent.gradients / at_once + spent.learner - exclusive), left}};
  split.bottleneck = std::ranges::max_element(split.shares) - split.shares.begin();
  split.has_workers = has_workers;
  return split;
}

std::string speed_advice(const TimeSplit& split, const Experiment& experiment, bool on_cpu) {
  const auto& shares = split.shares;
  const bool has_workers = split.has_workers;
  const ActorSettings& actors = experiment.actors;
  const Json config = Json::parse(experiment.resolved);
  std::vector<std::string> tips;
  const auto tip = [&](bool applies, const char* text) {
    if (applies) tips.emplace_back(text);
  };
  // Suggests a change only if the config has the key, and it is not yet at its minimum.
  const auto change = [&](bool applies, const char* how, std::string key, const Json& least = {}) {
    std::string pointer = "/" + key;
    std::ranges::replace(pointer, '.', '/');
    const Json now = config.value(Json::json_pointer(pointer), Json());
    if (applies && !now.is_null() && now != least)
      tips.push_back(fmt::format("a {} {} (now {})", how, key, now.dump()));
  };
  const EnvSetup& env = experiment.model.env;
  const bool may_overlap = actors.sync == Sync::lockstep && !experiment.has_roles() &&
                           (experiment.threads > 1 || has_workers);
  const std::string_view name = TimeSplit::kNames.at(split.bottleneck);
  if (!kind_of(experiment).plays() && name != "learning") {
    tips = {"a higher data.readers"};
  } else if (name == "environment" || name == "acting") {
    const int cores = usable_cores();
    tip(has_workers, "more workers");
    change(env.in_process && experiment.threads < cores && !has_workers, "higher", "threads");
    change(actors.count < cores && !has_workers, "higher", "actors.count");
    change((name == "acting" || !env.in_process) && !env.fixed_batch, "higher", "actors.envs_each");
    tip(actors.count >= cores && !has_workers, "more cores with actors.count to match");
    tip(may_overlap && shares[2] > 0.15, "actors.sync=pipelined");
  } else if (name == "learning") {
    tip(may_overlap && shares[0] + shares[1] > 0.15, "actors.sync=pipelined");
    change(true, "lower", "agent.epochs", 1);
    change(true, "lower", "agent.updates_per_step");
    tip(on_cpu && experiment.model.layout.parameters() > 100'000, "a GPU");
    change(experiment.model.is_recurrent(), "smaller", "network.memory_units");
    change(true, "smaller", "network.hidden", Json::array());
    tip(!config.value(Json::json_pointer("/network/layers"), Json()).empty(),
        "smaller network.layers");
    change(tips.empty() && !env.fixed_batch, "higher", "actors.envs_each");
  } else {
    change(true, "higher", "agent.rollout_steps");
    change(!env.fixed_batch, "higher", "actors.envs_each");
    tip(actors.sync != Sync::async && (actors.count > 1 || has_workers), "actors.sync=async");
  }
  tip(tips.empty(), "a faster processor");
  const std::string last = tips.back();
  tips.pop_back();
  return tips.empty() ? last : join(tips) + " or " + last;
}

}  // namespace troupe

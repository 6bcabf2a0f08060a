#include "time_split.h"

#include <algorithm>

#include "experiment.h"
#include "spelling.h"

namespace troupe {

namespace {

std::string advice_for(const TimeSplit& split, const Experiment& experiment, bool on_cpu) {
  const auto& shares = split.shares;
  const ActorSettings& actors = experiment.actors;
  const auto has = [&](const std::string& key) {
    return std::ranges::count(experiment.declarations, key, &Declaration::path) > 0;
  };
  std::vector<std::string> tips;
  const auto tip = [&](bool applies, const char* text) {
    if (applies) tips.emplace_back(text);
  };
  const bool any_batch = !experiment.model.env.fixed_batch;
  const bool may_overlap = actors.sync == Sync::lockstep && experiment.threads > 1;
  const std::string_view name = TimeSplit::kNames.at(split.bottleneck);
  if (experiment.data && name != "learning") {
    tips = {"a higher data.readers"};
  } else if (name == "environment" || name == "acting") {
    tip(actors.count < experiment.threads, "a higher actors.count");
    tip(name == "acting" && any_batch, "a higher actors.envs_each");
    tip(actors.count >= experiment.threads, "more cores with actors.count to match");
    tip(may_overlap && shares[2] > 0.15, "actors.sync=pipelined");
  } else if (name == "learning") {
    tip(may_overlap && shares[0] + shares[1] > 0.15, "actors.sync=pipelined");
    tip(has("agent.epochs"), "a lower agent.epochs");
    tip(has("agent.updates_per_step"), "a lower agent.updates_per_step");
    tip(on_cpu && experiment.model.layout.parameters() > 100'000, "a GPU");
    tip(true, "a smaller network");
  } else {
    tips = {"a higher agent.rollout_steps"};
    tip(any_batch, "a higher actors.envs_each");
    tip(actors.sync != Sync::async && actors.count > 1, "actors.sync=async");
  }
  const std::string last = tips.back();
  tips.pop_back();
  return tips.empty() ? last : join(tips) + " or " + last;
}

}  // namespace

void TimeSpent::add(const TimeSpent& other) {
  environment += other.environment;
  acting += other.acting;
  gradients += other.gradients;
  learner += other.learner;
}

TimeSplit TimeSplit::of(const TimeSpent& spent, double seconds, const Experiment& experiment,
                        bool on_cpu) {
  const int count = experiment.actors.count;
  const int at_once = experiment.model.env.in_process ? std::min(count, experiment.threads) : count;
  double left = 1;
  const auto take = [&](double wall_seconds) {
    const double share = std::clamp(wall_seconds / seconds, 0.0, left);
    left -= share;
    return share;
  };
  // While the learner has the only thread, an answer from another process lies unread.
  const double exclusive = experiment.threads == 1 && on_cpu ? spent.learner : 0;
  const double certain = take(exclusive);
  TimeSplit split{{take(spent.environment / at_once), take(spent.acting / at_once),
                   certain + take(spent.gradients / at_once + spent.learner - exclusive), left}};
  split.bottleneck = std::ranges::max_element(split.shares) - split.shares.begin();
  split.advice = advice_for(split, experiment, on_cpu);
  return split;
}

}  // namespace troupe

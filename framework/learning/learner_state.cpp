#include "learner_state.h"

#include <fmt/core.h>
#include <algorithm>
#include <cstring>
#include "learning_kind.h"

namespace troupe {
namespace {

constexpr const char* kCounters = "state/counters";
constexpr const char* kEpisodes = "state/episodes";
constexpr const char* kEarlierCounters = "state/earlier_counters";
constexpr const char* kEarlier = "state/earlier/";
constexpr const char* kTargetSuffix = "/target";

const HostTensor& episodes_in(const NamedTensors& checkpoint) {
  const HostTensor& episodes = require_tensor(checkpoint, kEpisodes, {DType::f64, {-1, -1}});
  if (episodes.type.shape[1] < 2) throw Error(fmt::format("{} is too narrow", kEpisodes));
  return episodes;
}

NamedTensors fitting_statistics(RunningStatistics& statistics, const NamedTensors& checkpoint) {
  NamedTensors own, fitting;
  statistics.save(own);
  for (const auto& [name, tensor] : own) {
    const auto found = checkpoint.find(name);
    if (found != checkpoint.end() && found->second.type == tensor.type) fitting.insert(*found);
  }
  return fitting;
}

}  // namespace

LearnerState::LearnerState(const Experiment& its_experiment, Device& device)
    : experiment(its_experiment),
      store(device, experiment.model.layout),
      actors(experiment.actors.of_all_learners()) {
  make_statistics(experiment.model.role.task);
}

void LearnerState::make_statistics(std::int64_t for_task) {
  store.device().synchronize();  // it may still be reading the last ones
  statistics = kind_of(experiment).make_statistics({experiment, store, {}, {for_task}});
}

void LearnerState::take_weights(const NamedTensors& checkpoint, bool may_lack) {
  for (const Variable& variable : experiment.model.layout.variables()) {
    if (!variable.trainable || (may_lack && !has_variable(checkpoint, variable))) continue;
    store.write(Layout::kWeights,
                require_tensor(checkpoint, variable.name, variable.type()).as<float>(),
                variable.offset);
  }
  store.reset_targets();
  // The weights mean nothing without the statistics of the observations that they learned from.
  statistics->load(may_lack ? fitting_statistics(*statistics, checkpoint) : checkpoint);
  statistics->write();
}

NamedTensors LearnerState::save() {
  NamedTensors checkpoint = store.export_tensors();
  checkpoint[kCounters] =
      tensor_of(DType::i64, std::vector{counters.steps, counters.updates, counters.episodes,
                                        counters.rounds, counters.dropped_rollouts});
  checkpoint[kEpisodes] = episodes.to_tensor(played_spec().metrics.size());
  statistics->save(checkpoint);
  for (std::size_t actor = 0; actor < actors.size(); ++actor)
    checkpoint[actor_tensor(actor)] = tensor_of(DType::u8, actors[actor]);
  return checkpoint;
}

void LearnerState::load(const NamedTensors& checkpoint) {
  statistics->load(checkpoint);
  store.import_variables(checkpoint);
  store.import_slots(checkpoint);
  const HostTensor& saved = episodes_in(checkpoint);
  episodes = RecentEpisodes::from_tensor(saved);
  if (saved.type.shape[1] != 2 + std::ssize(played_spec().metrics))
    episodes.forget_metrics(played_spec().metrics.size());
}

void LearnerState::load_actors(const NamedTensors& checkpoint) {
  for (int actor = 0; actor < std::ssize(actors); ++actor) {
    // A resume may have more learners than before. All that read recorded steps are at one place.
    if (actor < experiment.actors.count || checkpoint.contains(actor_tensor(actor))) {
      actors[actor] = require_tensor(checkpoint, actor_tensor(actor), {DType::u8, {-1}}).bytes;
    } else if (experiment.data) {
      actors[actor] = actors[0];
    }
  }
}

bool has_variable(const NamedTensors& checkpoint, const Variable& variable) {
  return checkpoint.contains(variable.name) && checkpoint.at(variable.name).type == variable.type();
}

std::string actor_tensor(std::size_t actor) { return fmt::format("state/actor/{}", actor); }

Counters counters_in(const NamedTensors& checkpoint) {
  const auto counts = require_tensor(checkpoint, kCounters, {DType::i64, {5}}).as<std::int64_t>();
  return {counts[0], counts[1], counts[2], counts[3], counts[4]};
}

std::int64_t longest_episode_in(const NamedTensors& checkpoint) {
  const RecentEpisodes recent = RecentEpisodes::from_tensor(episodes_in(checkpoint));
  std::int64_t longest = 0;
  for (const Episode& episode : recent.all()) longest = std::max(longest, episode.length);
  return longest;
}

namespace {

void save_variable(NamedTensors& checkpoint, const std::string& name, const Variable& variable,
                   const Snapshot& from) {
  HostTensor& tensor = checkpoint[name] = HostTensor(variable.type());
  std::memcpy(tensor.bytes.data(), &from.weights()[variable.offset], tensor.bytes.size());
}

void load_variable(const NamedTensors& checkpoint, const std::string& name,
                   const Variable& variable, std::vector<float>& to) {
  std::ranges::copy(require_tensor(checkpoint, name, variable.type()).as<float>(),
                    &to[variable.offset]);
}

}  // namespace

void save_weights(NamedTensors& checkpoint, const std::string& prefix, const Layout& layout,
                  const Snapshot& snapshot) {
  for (const Variable& variable : layout.variables())
    save_variable(checkpoint, prefix + variable.name, variable, snapshot);
}

std::vector<float> load_weights(const NamedTensors& checkpoint, const std::string& prefix,
                                const Layout& layout) {
  std::vector<float> values(layout.size());
  for (const Variable& variable : layout.variables())
    load_variable(checkpoint, prefix + variable.name, variable, values);
  return values;
}

void save_earlier_snapshot(NamedTensors& checkpoint, const Layout& layout,
                           const Snapshot& earlier) {
  checkpoint[kEarlierCounters] = tensor_of(DType::i64, std::vector{earlier.version, earlier.steps});
  save_weights(checkpoint, kEarlier, layout, earlier);
  if (!earlier.targets) return;
  for (const Variable* variable : layout.variables_with(Layout::kTarget))
    save_variable(checkpoint, kEarlier + variable->name + kTargetSuffix, *variable,
                  *earlier.targets);
}

std::shared_ptr<Snapshot> load_earlier_snapshot(const NamedTensors& checkpoint,
                                                const Layout& layout, bool with_targets) {
  if (!checkpoint.contains(kEarlierCounters)) return nullptr;
  const auto marks =
      require_tensor(checkpoint, kEarlierCounters, {DType::i64, {2}}).as<std::int64_t>();
  auto earlier =
      std::make_shared<Snapshot>(marks[0], marks[1], load_weights(checkpoint, kEarlier, layout));
  const std::vector<const Variable*> targeted = layout.variables_with(Layout::kTarget);
  if (with_targets && !targeted.empty()) {
    // A run that sent rollouts until now saved no earlier targets, so its weights stand in.
    const bool kept = checkpoint.contains(kEarlier + targeted[0]->name + kTargetSuffix);
    std::vector<float> values(layout.size());
    for (const Variable* variable : targeted)
      load_variable(checkpoint, kEarlier + variable->name + (kept ? kTargetSuffix : ""), *variable,
                    values);
    earlier->targets = std::make_shared<Snapshot>(marks[0], marks[1], std::move(values));
  }
  return earlier;
}

}  // namespace troupe

// What the learner does outside its rounds: starting, saving, reporting, and taking workers in.
#include "learner.h"

namespace troupe {

Learner::Learner(ExperimentPtr experiment, std::unique_ptr<Device> device,
                 const LearnerStart& start)
    : experiment_(std::move(experiment)),
      kind_(&kind_of(*experiment_)),
      device_(std::move(device)),
      state_(*experiment_, *device_),
      hooks_(hooks_for(state_)),
      updater_(make_updater()),
      tally_(*experiment_) {
  if (LearnerGroup* group = device_->group())
    peers_ = std::make_unique<Peers>(*experiment_, *group, kind_->shares_rollouts());
  SnapshotPtr earlier;
  if (start.resume != nullptr) {
    earlier = resume(start);
  } else {
    state_.store.initialize(experiment_->random(Stream::weights));
    if (start.weights != nullptr) state_.take_weights(*start.weights, true);
    NamedTensors given = start.frozen;
    if (start.weights != nullptr) given.insert(start.weights->begin(), start.weights->end());
    for (const auto& hook : hooks_) hook->initialize(given);
  }
  state_.began_untrained = start.resume == nullptr && start.weights == nullptr;
  credits_ = std::make_unique<Credits>(experiment_->actors, take_snapshot(), earlier,
                                       [this](Delivery& delivery) {
                                         for (const auto& hook : hooks_) hook->assign(delivery);
                                       });
}

Learner::~Learner() {
  try {
    device_->synchronize();       // a round that was not ended still uses the members
  } catch (const DeviceError&) {  // after a device error, nothing is still running
  }
}

std::unique_ptr<Updater> Learner::make_updater() {
  const UpdateRunner::Observer after_updates = [this](std::int64_t updates, std::int64_t steps) {
    for (const auto& hook : hooks_) hook->after_updates(updates, steps);
  };
  LearnerHook::UpdaterFactory make = [this, after_updates](const Role& role) {
    return kind_->make_updater({*experiment_, state_.store, after_updates, role});
  };
  for (const auto& hook : hooks_) make = hook->wrap(std::move(make));
  return make(experiment_->model.role);
}

SnapshotPtr Learner::resume(const LearnerStart& start) {
  NamedTensors checkpoint = *start.resume;
  state_.counters = counters_in(checkpoint);
  for (const auto& hook : hooks_) hook->load(checkpoint);
  state_.load(checkpoint);
  if (start.forgets_metrics) state_.episodes.forget_metrics(state_.played_spec().metrics.size());
  if (start.forgets_episodes) state_.episodes = {};
  if (!start.new_episodes) state_.load_actors(checkpoint);
  run_hooks_between_rounds();  // the config may have changed, and something may now be due
  const std::shared_ptr<Snapshot> earlier =
      load_earlier_snapshot(checkpoint, experiment_->model.layout, kind_->actors_differentiate());
  for (const auto& hook : hooks_) {
    if (earlier) hook->complete(*earlier);
  }
  return earlier;
}

NamedTensors Learner::checkpoint() {
  NamedTensors checkpoint = state_.save();
  for (const auto& hook : hooks_) hook->save(checkpoint);
  if (experiment_->actors.sync == Sync::pipelined)
    save_earlier_snapshot(checkpoint, experiment_->model.layout, *credits_->oldest());
  updater_->save(checkpoint);
  return checkpoint;
}

WorkerIds Learner::admit(const WorkerInfo& info) {
  return tally_.workers.add(info, credits_->join(info.actors));
}

void Learner::dismiss(std::int64_t worker) {
  const std::vector<int> actors = tally_.workers.remove(worker);
  for (const int actor : actors) {
    for (const auto& hook : hooks_) hook->on_actor_left(actor);
  }
  credits_->leave(actors);
}

Progress Learner::progress() const {
  const Counters& counters = state_.counters;
  Progress progress{.steps = counters.steps,
                    .updates = counters.updates,
                    .episodes = counters.episodes,
                    .dropped_rollouts = counters.dropped_rollouts,
                    .recent = summarize(state_.episodes.all(), state_.played_spec())};
  tally_.report(progress);
  for (const auto& hook : hooks_) hook->report(progress);
  return progress;
}

}  // namespace troupe

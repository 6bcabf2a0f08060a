#include "updater.h"

namespace troupe {

DirectUpdater::DirectUpdater(const UpdaterSetup& setup, UpdatePart part)
    : setup_(setup), part_(part), model_(setup.experiment.model_in(setup.role)) {
  runner_for(setup.role, setup.experiment.update_envs());
}

UpdateRunner& DirectUpdater::runner_for(const Role& role, std::int64_t envs) {
  const std::size_t most = setup_.experiment.game() != nullptr ? 4 : 1;
  if (role != model_.role || (!runners_.contains(envs) && runners_.size() == most))
    runners_.clear();
  if (role != model_.role) model_ = setup_.experiment.model_in(role);
  const auto [found, is_new] = runners_.try_emplace(envs, model_, setup_.store, envs, part_);
  runner_ = &found->second;
  if (is_new) runner_->observe_updates(setup_.after_updates);
  return *runner_;
}

std::int64_t DirectUpdater::end(std::span<const DeliveryPtr> /*batch*/, MetricMeans& metrics) {
  runner_->end();
  metrics.add(runner_->metrics());
  return runner_->updates();
}

}  // namespace troupe

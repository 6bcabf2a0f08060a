#include "updater.h"

namespace troupe {

DirectUpdater::DirectUpdater(const UpdaterSetup& setup, UpdatePart part)
    : setup_(setup), part_(part), model_(setup.experiment.model_in(setup.role)) {
  runner_for(setup.role, setup.experiment.update_envs());
}

UpdateRunner& DirectUpdater::runner_for(const Role& role, std::int64_t envs) {
  if (std::exchange(envs_, envs) == envs && role == model_.role) return *runner_;
  runner_.reset();
  if (role != model_.role) model_ = setup_.experiment.model_in(role);
  runner_ = std::make_unique<UpdateRunner>(model_, setup_.store, envs, part_);
  runner_->observe_updates(setup_.after_updates);
  return *runner_;
}

std::int64_t DirectUpdater::end(std::span<const DeliveryPtr> /*batch*/, MetricMeans& metrics) {
  runner_->end();
  metrics.add(runner_->metrics());
  return runner_->updates();
}

}  // namespace troupe

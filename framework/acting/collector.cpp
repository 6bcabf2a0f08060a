#include "collector.h"

namespace troupe {

EnvGroup CollectorSetup::envs() const {
  const ActorSettings& actors = experiment->actors;
  return {.first = actor * actors.envs_each,
          .count = actors.envs_each,
          .seed = experiment->random(Stream::acting).fork(generation),
          .hooks = hooks,
          .first_place = place * actors.envs_each,
          .places = actors.count * actors.envs_each};
}

Random CollectorSetup::learning_random() const {
  return experiment->random(Stream::learning)
      .fork(~static_cast<std::uint64_t>(actor))
      .fork(generation);
}

void measure_rollout(const Model& model, const Rollout& rollout, const HostTensor& returns,
                     std::vector<Moments>& moments) {
  moments.resize(model.normalized.size());
  for (std::size_t i = 0; i < moments.size(); ++i) {
    const NormalizedColumn& column = model.normalized[i];
    const std::int64_t rows = rollout.steps * rollout.envs;
    column.field ? column.measure(model.env, rollout.seen, rows, moments[i])
                 : moments[i].measure(returns, rows);
  }
}

}  // namespace troupe

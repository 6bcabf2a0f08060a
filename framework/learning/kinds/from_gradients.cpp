// Learning from gradients: each actor differentiates its own rollout, and the learner applies them.
#include <algorithm>
#include "learning_kind.h"

namespace troupe {
namespace {

class GradientUpdater final : public DirectUpdater {
 public:
  explicit GradientUpdater(const UpdaterSetup& setup)
      : DirectUpdater(setup, UpdatePart::apply_only) {}

  bool begin(const Round& round) override {
    std::vector<float>& total = round.batch[0]->gradient().values;
    for (const DeliveryPtr& delivery : round.batch.subspan(1))
      std::ranges::transform(total, delivery->gradient().values, total.begin(), std::plus{});
    if (round.batch.size() > 1 && !setup_.experiment.model.optimizer.sums_loss()) {
      for (float& sum : total) sum /= static_cast<float>(round.batch.size());
    }
    setup_.store.write(Layout::kGradients, total);
    return runner_for(round.batch[0]->role, setup_.experiment.update_envs())
        .begin(round.position, round.random, round.halt);
  }

  std::int64_t end(std::span<const DeliveryPtr> batch, MetricMeans& metrics) override {
    const std::int64_t updates = DirectUpdater::end(batch, metrics);
    for (const DeliveryPtr& delivery : batch) {
      if (const auto* own = std::get_if<Gradient>(&delivery->payload)) metrics.add(own->metrics);
    }
    return updates;
  }
};

class FromGradients final : public LearningKind {
  std::unique_ptr<Collector> make_collector(const CollectorSetup& setup) const override {
    return collect_gradients(setup);
  }
  std::unique_ptr<Updater> make_updater(const UpdaterSetup& setup) const override {
    return std::make_unique<GradientUpdater>(setup);
  }
  UpdatePart learner_part() const override { return UpdatePart::apply_only; }
  bool learns_from_new_rollouts() const override { return false; }

  MemoryUse memory(const Experiment& experiment, const ActorSettings& actors) const override {
    const Model& model = experiment.model;
    return {.each_actor = weight_bytes(model) + rollout_bytes(experiment) +
                          update_bytes(model, actors.streams_each(), UpdatePart::gradient_only),
            .each_delivery = weight_bytes(model)};
  }
};

}  // namespace

const LearningKind& from_gradients() {
  static const FromGradients kind;
  return kind;
}

}  // namespace troupe

#include "rounds.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace troupe {
namespace {

/// The deliveries are the batch.
class DirectRounds final : public Rounds {
 public:
  DirectRounds(const Experiment& experiment, const Role& role, std::int64_t rollouts,
               VariableStore& store, WeightAverage* average)
      : experiment_(&experiment),
        model_(experiment.model_in(role)),
        store_(&store),
        average_(average) {
    plan_for(rollouts);
  }

  const Role& role() const { return model_.role; }

  void send_ahead(Delivery& delivery) override { delivery.rollout.send_ahead(store_->device()); }

  bool begin(std::span<const DeliveryPtr> batch, const RunPosition& moment, Random random,
             const std::atomic<bool>& halt) override {
    experiment_->actors.send_gradients ? load_gradients(batch) : load_rollouts(batch);
    return runner_->begin(moment, random, halt);
  }

  std::int64_t end(std::span<const DeliveryPtr> /*batch*/, MetricMeans& metrics) override {
    runner_->end();
    metrics.add(runner_->metrics());
    return runner_->updates();
  }

 private:
  /// A batch changes its size only when workers come or go, so one plan is kept.
  void plan_for(std::int64_t rollouts) {
    if (std::exchange(planned_rollouts_, rollouts) == rollouts) return;
    runner_.emplace(model_, *store_, rollouts * experiment_->actors.envs_each,
                    experiment_->learner_part());
    runner_->keep_up(average_);
  }

  void load_rollouts(std::span<const DeliveryPtr> batch) {
    plan_for(std::ssize(batch));
    rollouts_.clear();
    for (const DeliveryPtr& delivery : batch) rollouts_.push_back(&delivery->rollout);
    runner_->load(rollouts_);
  }

  void load_gradients(std::span<const DeliveryPtr> batch) {
    std::vector<float>& total = batch[0]->gradient;
    for (const DeliveryPtr& delivery : batch.subspan(1)) {
      std::ranges::transform(total, delivery->gradient, total.begin(), std::plus{});
    }
    if (batch.size() > 1 && !experiment_->model.optimizer.sums_loss()) {
      for (float& sum : total) sum /= static_cast<float>(batch.size());
    }
    store_->write(Layout::kGradients, total);
  }

  const Experiment* experiment_;
  Model model_;
  VariableStore* store_;
  WeightAverage* average_;
  std::optional<UpdateRunner> runner_;
  std::int64_t planned_rollouts_ = 0;
  std::vector<const Rollout*> rollouts_;
};

/// Each role has graphs of its own. With a director, each delivery makes its own update.
class RoleRounds final : public Rounds {
 public:
  RoleRounds(const Experiment& experiment, VariableStore& store, WeightAverage* average)
      : experiment_(&experiment),
        store_(&store),
        average_(average),
        metrics_(experiment.model.metrics.size()) {}

  void send_ahead(Delivery& delivery) override { delivery.rollout.send_ahead(store_->device()); }

  bool begin(std::span<const DeliveryPtr> batch, const RunPosition& moment, Random random,
             const std::atomic<bool>& halt) override {
    metrics_.clear();
    updates_ = 0;
    if (experiment_->model.directed() == nullptr) return learn(batch, moment, random, halt);
    const std::atomic<bool> never(false);  // since the earlier updates could not be undone
    for (std::int64_t i = 0; i < std::ssize(batch); ++i) {
      const std::int64_t rows = experiment_->rollout_rows(), steps = moment.steps + i * rows;
      learn(batch.subspan(i, 1), {steps, steps + rows, steps / rows}, random.fork(i), never);
    }
    return true;
  }

  std::int64_t end(std::span<const DeliveryPtr> /*batch*/, MetricMeans& metrics) override {
    metrics.add(metrics_);
    return updates_;
  }

 private:
  bool learn(std::span<const DeliveryPtr> batch, const RunPosition& moment, Random random,
             const std::atomic<bool>& halt) {
    DirectRounds& rounds = plan_for(batch);
    if (!rounds.begin(batch, moment, random, halt)) return false;
    updates_ += rounds.end(batch, metrics_);
    return true;
  }

  /// Keeps a plan for as long as it is the last that some actor used.
  DirectRounds& plan_for(std::span<const DeliveryPtr> batch) {
    const Role& role = batch[0]->role;
    std::shared_ptr<DirectRounds>& own =
        plans_[experiment_->model.directed() != nullptr ? batch[0]->actor : 0];
    if (own && own->role() == role) return *own;
    own.reset();
    const auto same = std::ranges::find_if(
        plans_, [&](const auto& other) { return other.second && other.second->role() == role; });
    own = same != plans_.end() ? same->second
                               : std::make_shared<DirectRounds>(
                                     *experiment_, role, std::ssize(batch), *store_, average_);
    return *own;
  }

  const Experiment* experiment_;
  VariableStore* store_;
  WeightAverage* average_;
  std::map<int, std::shared_ptr<DirectRounds>> plans_;
  MetricMeans metrics_;
  std::int64_t updates_ = 0;
};

/// A round makes the updates that its steps have earned, and only then stores them. Credits hold
/// the actors back meanwhile, so the ratio is kept whichever side is faster.
class ReplayRounds final : public Rounds {
 public:
  ReplayRounds(const Experiment& experiment, VariableStore& store, WeightAverage* average)
      : store_(&store),
        settings_(experiment.model.traits.replay.value()),
        envs_each_(experiment.actors.envs_each),
        warmup_(std::max(settings_.warmup_steps, experiment.round_steps())),
        runner_(experiment.model, store, settings_.batch_size, UpdatePart::whole),
        replay_(experiment.model.env, settings_, experiment.model.traits.gamma,
                experiment.actors.count * envs_each_),
        metrics_(experiment.model.metrics.size()) {
    runner_.keep_up(average);
  }

  bool begin(std::span<const DeliveryPtr> /*batch*/, const RunPosition& round, Random random,
             const std::atomic<bool>& halt) override {
    metrics_.clear();
    const std::int64_t first = earned_by(round.steps);
    // A buffer that was lost in a resume warms up again.
    const bool warm = first == 0 || replay_.size() >= std::min(warmup_, settings_.buffer_size);
    updates_ = warm && replay_.size() > 0 ? earned_by(round.steps_after) - first : 0;
    if (updates_ > 1) store_->back_up();
    for (std::int64_t update = first; update < first + updates_; ++update) {
      if (update > first && halt.load(std::memory_order_relaxed)) {
        store_->roll_back();
        replay_.restore_priorities();
        return false;
      }
      const RunPosition moment{step_of(update), step_of(update + 1), update};
      runner_.load_sample(replay_.sample(moment.steps, random));
      runner_.begin(moment, Random(random.bits()), halt);
      runner_.end();
      replay_.set_priorities(runner_.errors());
      metrics_.add(runner_.metrics());
    }
    return true;
  }

  std::int64_t end(std::span<const DeliveryPtr> batch, MetricMeans& metrics) override {
    for (const DeliveryPtr& delivery : batch)
      replay_.add(delivery->rollout, delivery->actor * envs_each_);
    metrics.add(metrics_);
    return updates_;
  }

  ReplayBuffer* replay() override { return &replay_; }

 private:
  /// A ratio such as 0.1 is not exact, and must not lose an update to that.
  static std::int64_t round_down(double value) { return static_cast<std::int64_t>(value + 1e-6); }

  std::int64_t earned_by(std::int64_t steps) const {
    return round_down(static_cast<double>(std::max<std::int64_t>(steps - warmup_, 0)) *
                      settings_.updates_per_step);
  }
  std::int64_t step_of(std::int64_t update) const {
    return warmup_ + round_down(static_cast<double>(update) / settings_.updates_per_step);
  }

  VariableStore* store_;
  ReplaySettings settings_;
  std::int64_t envs_each_;
  std::int64_t warmup_;
  UpdateRunner runner_;
  ReplayBuffer replay_;
  MetricMeans metrics_;
  std::int64_t updates_ = 0;
};

}  // namespace

std::unique_ptr<Rounds> make_rounds(const Experiment& experiment, VariableStore& store,
                                    WeightAverage* average) {
  if (experiment.model.traits.replay)
    return std::make_unique<ReplayRounds>(experiment, store, average);
  if (experiment.has_roles()) return std::make_unique<RoleRounds>(experiment, store, average);
  return std::make_unique<DirectRounds>(experiment, Role(), experiment.actors.rollouts_per_batch,
                                        store, average);
}

}  // namespace troupe

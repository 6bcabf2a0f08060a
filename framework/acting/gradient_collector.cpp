#include "collector.h"
#include "update_runner.h"

namespace troupe {
namespace {

class GradientCollector final : public Collector {
 public:
  explicit GradientCollector(const CollectorSetup& setup) : playing_(collect_rollouts(setup)) {}

  void take_role(const Role& role) override {
    runner_.reset();
    playing_->take_role(role);
  }

  std::optional<std::string> restore(std::span<const std::byte> state) override {
    return playing_->restore(state);
  }

  bool collect(const Credit& credit, const std::atomic<bool>& halt) override {
    Delivery& delivery = *credit.delivery;
    if (delivery.role != playing_->model().role) runner_.reset();
    if (!playing_->play(credit, rollout_, halt)) return false;
    const Random key(playing_->random().bits());
    playing_->report(credit, rollout_);

    const Stopwatch watch(delivery.report.spent.gradients);
    if (!runner_)
      runner_.emplace(playing_->model(), playing_->store(), rollout_.envs,
                      UpdatePart::gradient_only);
    runner_->loader().load(rollout_, 0);
    runner_->begin({credit.snapshot->steps}, key, halt);
    runner_->end();
    Gradient& gradient = delivery.as_gradient();
    gradient.metrics = runner_->metrics();
    gradient.values.resize(playing_->model().layout.size());
    playing_->store().read(Layout::kGradients, gradient.values);
    return true;
  }

  void recover(const Credit& /*credit*/) override { playing_->recover_into(rollout_); }

 private:
  std::unique_ptr<PlayingCollector> playing_;
  Rollout rollout_;
  std::optional<UpdateRunner> runner_;  ///< For the present role.
};

}  // namespace

std::unique_ptr<Collector> collect_gradients(const CollectorSetup& setup) {
  return std::make_unique<GradientCollector>(setup);
}

}  // namespace troupe

#include "collector.h"

namespace troupe {
namespace {

class RecordReader final : public Collector {
 public:
  explicit RecordReader(ExperimentPtr experiment) : experiment_(std::move(experiment)) {}

  std::optional<std::string> restore(std::span<const std::byte> state) override {
    StepPipeline::Position start;
    ByteReader(state).read(start);
    if (start.epoch < 0 || start.rows < 0) throw Error("the saved place in the data is impossible");
    open(start);
    if (pipeline_->position().epoch == start.epoch) return std::nullopt;
    return "the files or the way to read them changed, so the epoch under way counts as over";
  }

  bool collect(const Credit& credit, const std::atomic<bool>& halt) override {
    const Model& model = experiment_->model;
    const std::int64_t count = experiment_->actors.envs_each;
    if (!pipeline_) open({});
    Delivery& delivery = *credit.delivery;
    delivery.report.spent = {};
    const Stopwatch watch(delivery.report.spent.environment);
    // A plan has one size of batch, so the few steps that are left in the end go unused.
    if (static_cast<std::int64_t>(pipeline_->next(rows_, &halt)) <
        count * experiment_->actors.learners.count) {
      if (halt.load()) return false;
      delivery.payload = Exhausted{"epochs"};
      return true;
    }

    Rollout& rollout = delivery.rollout();
    if (rollout.steps == 0) rollout = model.make_rollout(1, count);
    // Every learner reads the joined batch, and takes its own part.
    const std::size_t offset = experiment_->actors.learners.rank * count * pipeline_->row_bytes();
    unpack_steps(model.env, std::span(rows_).subspan(offset), rollout,
                 model.traits.recorded_rewards ? &returns_ : nullptr);

    delivery.version = credit.snapshot->version;
    measure_rollout(model, rollout, returns_, delivery.report.moments);
    delivery.report.state.clear();
    ByteWriter(delivery.report.state).write(pipeline_->position());
    return true;
  }

 private:
  void open(const StepPipeline::Position& start) {
    pipeline_.emplace(experiment_->data.value(), experiment_->model.env, experiment_->stop.epochs,
                      experiment_->random(Stream::acting), start);
    rows_.resize(experiment_->round_steps() * pipeline_->row_bytes());
  }

  ExperimentPtr experiment_;

  std::optional<StepPipeline> pipeline_;
  std::vector<std::byte> rows_;
  HostTensor returns_{{DType::f64, {experiment_->actors.envs_each}}};
};

}  // namespace

std::unique_ptr<Collector> collect_records(const CollectorSetup& setup) {
  return std::make_unique<RecordReader>(setup.experiment);
}

}  // namespace troupe

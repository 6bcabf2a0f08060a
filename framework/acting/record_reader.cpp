#include <cstring>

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
    if (rollout.steps == 0) rollout = {model.seen, model.env.action_type(), 1, count};
    // Every learner reads the joined batch, and takes its own part.
    std::size_t offset = experiment_->actors.learners.rank * count * pipeline_->row_bytes();
    for (std::size_t column = 0; column < model.first_column; ++column) {
      offset += unpack(offset, model.seen[column].row, rollout.seen[column]);
    }
    unpack(offset, model.env.action_type(), rollout.acted[Rollout::kAction]);

    delivery.version = credit.snapshot->version;
    delivery.report.moments.resize(model.normalized.size());
    for (std::size_t i = 0; i < model.normalized.size(); ++i) {
      delivery.report.moments[i].measure(rollout.seen[model.normalized[i].field.value()], count);
    }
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

  /// Copies the part of each row that starts at `offset`, and gives its size.
  std::size_t unpack(std::size_t offset, const TensorType& part, HostTensor& column) const {
    const std::size_t bytes = part.bytes();
    std::byte* to = column.bytes.data();
    for (int row = 0; row < experiment_->actors.envs_each;
         ++row, offset += pipeline_->row_bytes(), to += bytes)
      std::memcpy(to, &rows_[offset], bytes);
    return bytes;
  }

  ExperimentPtr experiment_;

  std::optional<StepPipeline> pipeline_;
  std::vector<std::byte> rows_;
};

}  // namespace

std::unique_ptr<Collector> collect_records(const CollectorSetup& setup) {
  return std::make_unique<RecordReader>(setup.experiment);
}

}  // namespace troupe

// Moves a run on through the config's "next_tasks".
#include "learner_hook.h"
#include "roles.h"

namespace troupe {
namespace {

class TaskSequence final : public LearnerHook {
 public:
  explicit TaskSequence(LearnerState& state) : state_(state), later_(state.experiment.next_tasks) {}

  void assign(Delivery& delivery) override { delivery.role.task = state_.task; }
  bool wants(const Delivery& delivery) const override { return delivery.role.task == state_.task; }

  void count(const Delivery& /*delivery*/) override {
    if (std::exchange(state_.played_task, state_.task) != state_.task) state_.episodes = {};
  }

  /// Each task is played for at least one rollout, however late it begins.
  bool between_rounds() override {
    const std::int64_t task = state_.task;
    if (task == std::ssize(later_) || state_.played_task != task) return false;
    const Task& next = later_[task];
    if (!(next.start_step && state_.counters.steps >= next.start_step) &&
        !(next.start_return && state_.episodes.settled_mean_return() >= next.start_return))
      return false;
    ++state_.task;
    return true;
  }

  bool allows_early_stop() const override { return state_.played_task == std::ssize(later_); }

  void report(Progress& progress) const override {
    if (!later_.empty()) progress.task = state_.played_task;
  }

  void save(NamedTensors& checkpoint) const override {
    checkpoint[kTasksTensor] = tensor_of(DType::i64, std::vector{state_.task, state_.played_task});
  }

  void load(NamedTensors& checkpoint) override {
    state_.task = tasks_begun_in(checkpoint) - 1;
    state_.played_task = played_task_in(checkpoint).value_or(0);
    if (state_.played_task < 0 || state_.played_task > state_.task ||
        state_.task > std::ssize(later_))
      throw Error("it is in a task that the config does not have");
  }

 private:
  LearnerState& state_;
  const std::vector<Task>& later_;
};

/// Puts the task before an actor's saved state, since only that task's environments can load it.
class TaskSavingCollector final : public Collector {
 public:
  TaskSavingCollector(std::unique_ptr<Collector> inner, ExperimentPtr experiment)
      : inner_(std::move(inner)), experiment_(std::move(experiment)) {}

  std::optional<std::string> restore(std::span<const std::byte> state) override {
    Role role = experiment_->model.role;
    ByteReader(state).read(role.task);
    if (role.task < 0 || role.task >= experiment_->tasks())
      throw Error("the saved task is impossible");
    inner_->take_role(role);
    return inner_->restore(state.subspan(sizeof role.task));
  }

  bool collect(const Credit& credit, const std::atomic<bool>& halt) override {
    if (!inner_->collect(credit, halt)) return false;
    const auto task = std::as_bytes(std::span(&credit.delivery->role.task, 1));
    std::vector<std::byte>& state = credit.delivery->report.state;
    state.insert(state.begin(), task.begin(), task.end());
    return true;
  }

  void recover(const Credit& credit) override { inner_->recover(credit); }

 private:
  std::unique_ptr<Collector> inner_;
  ExperimentPtr experiment_;
};

}  // namespace

std::unique_ptr<Collector> with_saved_task(std::unique_ptr<Collector> collector,
                                           ExperimentPtr experiment) {
  return std::make_unique<TaskSavingCollector>(std::move(collector), std::move(experiment));
}

std::unique_ptr<LearnerHook> make_task_sequence(LearnerState& state) {
  return std::make_unique<TaskSequence>(state);
}

}  // namespace troupe

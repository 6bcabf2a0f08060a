#include "direction.h"

#include <fmt/core.h>

#include <algorithm>

namespace troupe {
namespace {

// docs/run-folder.md lists these.
constexpr const char* kTasks = "state/tasks";
constexpr const char* kDirector = "state/director";
std::string variant_name(std::int64_t task) { return fmt::format("state/variant/{}", task); }

Variant variant_in(const NamedTensors& checkpoint, std::int64_t task) {
  const auto values =
      require_tensor(checkpoint, variant_name(task), {DType::i32, {-1}}).as<std::int32_t>();
  return {values.begin(), values.end()};
}

}  // namespace

Direction::Direction(const Experiment& experiment) : experiment_(&experiment) {
  if (const DirectedAgent* agent = experiment.model.directed()) {
    director_ = agent->make_director(experiment.random(Stream::directing));
  }
}

void Direction::assign(Delivery& delivery) {
  delivery.role.task = task_;
  if (director_) delivery.role.variant = director_->variant_for(delivery.actor);
}

void Direction::hear(const Delivery& delivery) {
  played_task_ = task_;
  if (!director_) return;
  Stint& stint = stints_[delivery.actor];
  if (stint.variant != delivery.role.variant) stint = {delivery.role.variant};
  // However early in this rollout such an episode ended, it began within the stint.
  for (const Episode& episode : delivery.episodes) {
    if (episode.length <= stint.steps + 1)
      director_->hear(delivery.actor, stint.variant, episode.total_reward);
  }
  stint.steps += experiment_->model.traits.rollout_steps;
}

void Direction::dismiss(int actor) {
  stints_.erase(actor);
  if (director_) director_->dismiss(actor);
}

void Direction::dismiss_from(int first_actor) {
  while (!stints_.empty() && stints_.rbegin()->first >= first_actor)
    dismiss(stints_.rbegin()->first);
}

bool Direction::is_next_task_due(std::int64_t steps) const {
  const std::vector<Task>& next = experiment_->next_tasks;
  return task_ < std::ssize(next) && played_task_ == task_ && steps >= next[task_].start_step;
}

void Direction::begin_next_task(VariableStore& store) {
  ++task_;
  if (!director_) return;
  stints_.clear();
  finished_.push_back(director_->best());
  std::vector<std::string> kept = director_->begin_next_task();
  kept.emplace_back(NormalizedColumn::kScope);
  Random random = experiment_->random(Stream::weights).fork(~static_cast<std::uint64_t>(task_));
  for (const Variable& variable : experiment_->model.layout.variables()) {
    const auto holds = [&](const std::string& prefix) { return variable.name.starts_with(prefix); };
    if (std::ranges::none_of(kept, holds)) store.initialize_again(variable, Random(random.bits()));
  }
}

void Direction::save(NamedTensors& checkpoint) const {
  if (!experiment_->has_roles()) return;
  checkpoint[kTasks] = tensor_of(DType::i64, std::vector{task_, played_task_});
  if (!director_) return;
  for (std::int64_t task = 0; task <= task_; ++task) {
    checkpoint[variant_name(task)] =
        tensor_of(DType::i32, task < task_ ? finished_[task] : director_->best());
  }
  std::vector<std::byte> bytes;
  ByteWriter writer(bytes);
  writer.write(std::uint64_t{stints_.size()});
  for (const auto& [actor, stint] : stints_) {
    writer.write(actor);
    writer.write(stint.variant);
    writer.write(stint.steps);
  }
  director_->save(writer);
  checkpoint[kDirector] = tensor_of(DType::u8, bytes);
}

void Direction::load(const NamedTensors& checkpoint) {
  if (!director_ && !checkpoint.contains(kTasks)) return;
  const auto tasks = require_tensor(checkpoint, kTasks, {DType::i64, {2}}).as<std::int64_t>();
  task_ = tasks[0];
  played_task_ = tasks[1];
  if (played_task_ < 0 || played_task_ > task_ || task_ >= experiment_->tasks())
    throw Error("it is in a task that the config does not have");
  if (!director_) return;
  for (std::int64_t task = 0; task < task_; ++task)
    finished_.push_back(variant_in(checkpoint, task));
  ByteReader reader(require_tensor(checkpoint, kDirector, {DType::u8, {-1}}).bytes);
  std::uint64_t count = 0;
  for (reader.read(count); count > 0; --count) {
    int actor = 0;
    reader.read(actor);
    reader.read(stints_[actor].variant);
    reader.read(stints_[actor].steps);
  }
  director_->load(reader);
  if (!reader.at_end()) throw Error("the director's load read less than its save wrote");
}

std::optional<std::int64_t> played_task_in(const NamedTensors& checkpoint) {
  if (!checkpoint.contains(kTasks)) return std::nullopt;
  return require_tensor(checkpoint, kTasks, {DType::i64, {2}}).as<std::int64_t>()[1];
}

std::int64_t tasks_begun_in(const NamedTensors& checkpoint) {
  if (!checkpoint.contains(kTasks)) return 1;
  return 1 + require_tensor(checkpoint, kTasks, {DType::i64, {2}}).as<std::int64_t>()[0];
}

Role role_in(const NamedTensors& checkpoint, std::optional<std::int64_t> task) {
  const std::int64_t last = played_task_in(checkpoint).value_or(0);
  if (task > last) {
    throw ConfigError(fmt::format(
        "these weights were not trained on task {}; the tasks count from 0, and their last is {}",
        *task, last));
  }
  Role role{task.value_or(last)};
  if (checkpoint.contains(kDirector)) role.variant = variant_in(checkpoint, role.task);
  return role;
}

}  // namespace troupe

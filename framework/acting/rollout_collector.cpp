#include "rollout_collector.h"

#include <algorithm>

namespace troupe {

RolloutCollector::RolloutCollector(const CollectorSetup& setup)
    : experiment_(setup.experiment),
      group_(setup.envs()),
      model_(experiment_->model),
      learning_random_(setup.learning_random()),
      discounting_(model_.discounting()),
      discounted_returns_(experiment_->actors.envs_each) {
  if (model_.return_column() != nullptr) {
    return_samples_ = HostTensor({DType::f64, {experiment_->rollout_rows()}});
  }
  take_role(model_.role);
}

void RolloutCollector::take_role(const Role& role) {
  if (!parts_.empty() && role == model_.role) return;
  if (!parts_.empty() && role.task == model_.role.task) {
    model_.role = role;
    for (const Part& part : parts_) part.loop->change_plan(model_);
    return;
  }
  parts_.clear();
  model_ = experiment_->model_in(role);
  EnvGroup group = group_;
  if (model_.role.task > 0)
    group.seed = Random(learning_random_.bits());  // which a resume restores
  if (experiment_->actors.double_buffer) group.count /= 2;
  for (int first = 0; first < group_.count; first += group.count) {
    group.first = group.first_index = group_.first + first;
    group.first_place = group_.first_place + first;
    parts_.push_back({first, group.count,
                      std::make_unique<EnvLoop>(
                          model_, open_device(experiment_->actors.device, experiment_->cuda), group,
                          ActingMode::for_learning(model_))});
  }
  std::ranges::fill(discounted_returns_, 0);
}

std::optional<std::string> RolloutCollector::restore(std::span<const std::byte> state) {
  ByteReader reader(state);
  reader.read(learning_random_);
  reader.read(discounted_returns_);
  discounted_returns_.resize(experiment_->actors.envs_each);
  std::optional<std::string> notice;
  for (const Part& part : parts_) {
    std::string cause = "save its state";
    try {
      if (part.loop->load(reader)) continue;
    } catch (const EnvironmentCrash& crash) {  // as when its code has changed since
      cause = std::string("load its saved state (") + crash.what() + ")";
      part.loop->envs().restart();
    }
    std::fill_n(&discounted_returns_[part.first_env], part.envs, 0);
    notice = model_.env.id + " cannot " + cause + ", so the run goes on with new episodes";
  }
  return notice;
}

bool RolloutCollector::play(const Credit& credit, Rollout& rollout, const std::atomic<bool>& halt) {
  if (!std::exchange(under_way_, true)) {
    began_ = Stopwatch::Clock::now();
    if (rollout.steps == 0) {
      rollout = model_.make_rollout(model_.traits.rollout_steps, group_.count);
    }
    rollout.clear_finals();
    take_role(credit.delivery->role);
    for (Part& part : parts_) {
      part.loop->sync(*credit.snapshot);
      part.step = 0;
      part.seen_recorded = false;
    }
  }
  const auto is_filled = [&](const Part& part) { return part.has_filled(rollout); };
  while (!std::ranges::all_of(parts_, is_filled)) {
    if (halt.load(std::memory_order_relaxed)) return false;
    bool moved = false;
    for (Part& part : parts_) moved |= !is_filled(part) && advance(part, rollout);
    if (!moved) return false;
  }
  return true;
}

/// Takes a step, and leaves the device choosing the next actions. Returns false if it must wait.
bool RolloutCollector::advance(Part& part, Rollout& rollout) {
  at_work_ = &part;
  if (part.seen_recorded) {
    if (!part.loop->step()) return false;
    record_step(part, rollout);
    ++part.step;
    part.seen_recorded = false;
  }
  if (!part.loop->start_episodes()) return false;
  record_seen(part, rollout);
  part.seen_recorded = true;
  if (part.step < rollout.steps) part.loop->begin_acting();
  return true;
}

void RolloutCollector::report(const Credit& credit, Rollout& rollout) {
  ActorReport& report = credit.delivery->report;
  // Saving comes first: it calls the environments, and a crash there changes the rollout.
  report.state.clear();
  ByteWriter writer(report.state);
  writer.write(learning_random_);
  writer.write(discounted_returns_);
  for (Part& part : parts_) (at_work_ = &part)->loop->save(writer);
  under_way_ = false;

  measure_rollout(model_, rollout, return_samples_, report.moments);
  double acting = 0;
  report.episodes.clear();
  for (const Part& part : parts_) {
    acting += part.loop->take_acting_seconds();
    std::vector<Episode>& finished = part.loop->envs().finished();
    std::ranges::move(finished, std::back_inserter(report.episodes));
    finished.clear();
  }
  report.spent = {Stopwatch::since(began_) - acting, acting};
  credit.delivery->version = credit.snapshot->version;
}

/// The step that failed is never stored: the one before becomes the last of its episode, and this
/// one is played again from a reset. The rollout before needs no change, as its end is bootstrapped
/// in any case.
void RolloutCollector::recover_into(Rollout& rollout) {
  Part& part = *at_work_;
  if (!std::exchange(part.seen_recorded, false)) record_seen(part, rollout);
  if (part.step > 0) rollout.truncate_episodes(part.row_in(rollout) - rollout.envs, part.envs);
  std::fill_n(&discounted_returns_[part.first_env], part.envs, 0);
  part.loop->envs().restart();
}

void RolloutCollector::record_seen(const Part& part, Rollout& rollout) {
  for (std::size_t i = 0; i < rollout.seen.size(); ++i)
    Rollout::put(rollout.seen[i], part.row_in(rollout), part.loop->seen()[i]);
}

void RolloutCollector::record_step(const Part& part, Rollout& rollout) {
  Table& acted = rollout.acted;
  EnvLoop& loop = *part.loop;
  std::int64_t row = part.row_in(rollout);
  Rollout::put(acted[Rollout::kAction], row, loop.plan().actions());
  if (const HostTensor* log_probs = loop.plan().log_probs())
    Rollout::put(acted[Rollout::kLogProb], row, *log_probs);
  for (std::size_t column = Rollout::kOutputs;
       const HostTensor& output : loop.plan().kept_outputs())
    Rollout::put(acted[column++], row, output);
  for (int env = 0; env < part.envs; ++env, ++row) {
    const Outcome& outcome = loop.envs().outcomes()[env];
    acted[Rollout::kReward].as<float>()[row] = static_cast<float>(outcome.reward);
    acted[Rollout::kTerminated].as<float>()[row] = outcome.terminated ? 1 : 0;
    acted[Rollout::kTruncated].as<float>()[row] = outcome.truncated ? 1 : 0;
    if (model_.keeps_final(outcome)) rollout.add_final(row, loop.seen(), env);
    if (return_samples_.bytes.empty()) continue;
    return_samples_.as<double>()[row] =
        discounting_.add(discounted_returns_[part.first_env + env], outcome);
  }
}

std::unique_ptr<PlayingCollector> collect_rollouts(const CollectorSetup& setup) {
  if (setup.experiment->game() != nullptr) return collect_games(setup);
  return std::make_unique<RolloutCollector>(setup);
}

}  // namespace troupe

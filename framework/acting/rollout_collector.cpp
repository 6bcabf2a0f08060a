#include "rollout_collector.h"

#include <algorithm>

namespace troupe {

RolloutCollector::RolloutCollector(const CollectorSetup& setup)
    : experiment_(setup.experiment),
      group_{.first = setup.actor * experiment_->actors.envs_each,
             .count = experiment_->actors.envs_each,
             .seed = experiment_->random(Stream::acting).fork(setup.generation),
             .hooks = setup.hooks,
             .first_place = setup.place * experiment_->actors.envs_each,
             .places = experiment_->actors.count * experiment_->actors.envs_each},
      model_(experiment_->model),
      learning_random_(experiment_->random(Stream::learning)
                           .fork(~static_cast<std::uint64_t>(setup.actor))
                           .fork(setup.generation)),
      discounted_returns_(experiment_->actors.envs_each) {
  if (model_.return_column() != nullptr) {
    return_samples_ = HostTensor({DType::f64, {experiment_->rollout_rows()}});
  }
  take_role(model_.role);
}

void RolloutCollector::take_role(const Role& role) {
  if (loop_ && role == model_.role) return;

  if (loop_ && role.task == model_.role.task) {
    model_.role = role;
    loop_->change_plan(model_);
  } else {
    loop_.reset();
    model_ = experiment_->model_in(role);
    EnvGroup group = group_;
    if (model_.role.task > 0)
      group.seed = Random(learning_random_.bits());  // which a resume restores
    loop_ = std::make_unique<EnvLoop>(model_,
                                      open_device(experiment_->actors.device, experiment_->cuda),
                                      group, ActingMode{.log_prob = model_.learns_from_log_probs});
    std::ranges::fill(discounted_returns_, 0);
  }
}

std::optional<std::string> RolloutCollector::restore(std::span<const std::byte> state) {
  ByteReader reader(state);
  reader.read(learning_random_);
  reader.read(discounted_returns_);
  discounted_returns_.resize(experiment_->actors.envs_each);
  const std::string& id = model_.env.id;
  std::string cause = id + " cannot save its state";
  try {
    if (loop_->load(reader)) return std::nullopt;
  } catch (const EnvironmentCrash& crash) {  // as when its code has changed since
    cause = id + " cannot load its saved state (" + crash.what() + ")";
    loop_->envs().restart();
  }
  discounted_returns_.assign(experiment_->actors.envs_each, 0);
  return cause + ", so the run goes on with new episodes";
}

bool RolloutCollector::collect(const Credit& credit, const std::atomic<bool>& halt) {
  Rollout& rollout = credit.delivery->rollout();
  if (!play(credit, rollout, halt)) return false;
  report(credit, rollout);
  return true;
}

bool RolloutCollector::play(const Credit& credit, Rollout& rollout, const std::atomic<bool>& halt) {
  if (!std::exchange(under_way_, true)) {
    began_ = Stopwatch::Clock::now();
    if (rollout.steps == 0) {
      rollout = {model_.seen, model_.env.action_type(), model_.traits.rollout_steps, group_.count};
    }
    rollout.clear_finals();
    take_role(credit.delivery->role);
    loop_->sync(*credit.snapshot);
    step_ = 0;
    seen_recorded_ = false;
  }
  for (;; ++step_, seen_recorded_ = false) {
    if (!seen_recorded_) {
      if (!loop_->start_episodes()) return false;
      record_seen(rollout);
      seen_recorded_ = true;
    }
    if (step_ == rollout.steps) return true;
    if (halt.load(std::memory_order_relaxed) || !loop_->step()) return false;
    record_step(rollout);
  }
}

void RolloutCollector::report(const Credit& credit, const Rollout& rollout) {
  ActorReport& report = credit.delivery->report;
  // Saving comes first: it calls the environments, and a crash there changes the rollout.
  report.state.clear();
  ByteWriter writer(report.state);

  writer.write(learning_random_);
  writer.write(discounted_returns_);
  loop_->save(writer);
  under_way_ = false;

  measure(rollout, report.moments);
  const double acting = loop_->take_acting_seconds();
  report.spent = {Stopwatch::since(began_) - acting, acting};
  report.episodes.clear();
  report.episodes.swap(loop_->envs().finished());
  credit.delivery->version = credit.snapshot->version;
}

/// The step that failed is never stored: the one before becomes the last of its episode, and this
/// one is played again from a reset. The rollout before needs no change, as its end is bootstrapped
/// in any case.
void RolloutCollector::recover(Rollout& rollout) {
  if (!std::exchange(seen_recorded_, false)) record_seen(rollout);
  if (step_ > 0) rollout.truncate_episodes(step_ - 1);
  std::ranges::fill(discounted_returns_, 0);
  loop_->envs().restart();
}

void RolloutCollector::record_seen(Rollout& rollout) {
  for (std::size_t i = 0; i < rollout.seen.size(); ++i) {
    Rollout::put(rollout.seen[i], step_, loop_->seen()[i]);
  }
}

void RolloutCollector::record_step(Rollout& rollout) {
  Table& acted = rollout.acted;
  Rollout::put(acted[Rollout::kAction], step_, loop_->plan().actions());
  if (const HostTensor* log_probs = loop_->plan().log_probs()) {
    Rollout::put(acted[Rollout::kLogProb], step_, *log_probs);
  }
  for (int env = 0; env < rollout.envs; ++env) {
    const Outcome& outcome = loop_->envs().outcomes()[env];
    const std::int64_t row = step_ * rollout.envs + env;
    acted[Rollout::kReward].as<float>()[row] = static_cast<float>(outcome.reward);
    acted[Rollout::kTerminated].as<float>()[row] = outcome.terminated ? 1 : 0;
    acted[Rollout::kTruncated].as<float>()[row] = outcome.truncated ? 1 : 0;
    if (outcome.truncated && !outcome.terminated) rollout.add_final(loop_->seen(), step_, env);

    if (return_samples_.bytes.empty()) continue;
    double& discounted = discounted_returns_[env];
    discounted = experiment_->model.traits.gamma * discounted + outcome.reward;
    return_samples_.as<double>()[row] = discounted;
    // The unit-free form goes on through a time limit, as the values that it scales do.
    if (outcome.terminated || (outcome.truncated && !model_.return_column()->unit_free))
      discounted = 0;
  }
}

void RolloutCollector::measure(const Rollout& rollout, std::vector<Moments>& moments) {
  const std::vector<NormalizedColumn>& normalized = experiment_->model.normalized;
  moments.resize(normalized.size());
  for (std::size_t i = 0; i < normalized.size(); ++i) {
    const std::optional<std::size_t> column = normalized[i].field;
    moments[i].measure(column ? rollout.seen[*column] : return_samples_,
                       rollout.steps * rollout.envs);
  }
}

std::unique_ptr<Collector> collect_rollouts(const CollectorSetup& setup) {
  return std::make_unique<RolloutCollector>(setup);
}

}  // namespace troupe

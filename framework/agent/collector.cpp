#include "collector.h"

#include <algorithm>

namespace troupe {

Collector::Collector(ExperimentPtr experiment, int actor, std::uint64_t generation,
                     const EnvHooks& hooks, std::optional<int> place)
    : experiment_(std::move(experiment)),
      group_{.first = actor * experiment_->actors.envs_each,
             .count = experiment_->actors.envs_each,
             .seed = experiment_->random(Stream::acting).fork(generation),
             .hooks = hooks,
             .first_place = place.value_or(actor) * experiment_->actors.envs_each,
             .places = experiment_->actors.count * experiment_->actors.envs_each},
      model_(experiment_->model),
      learning_random_(experiment_->random(Stream::learning)
                           .fork(~static_cast<std::uint64_t>(actor))
                           .fork(generation)),
      discounted_returns_(experiment_->actors.envs_each) {
  if (model_.return_column() != nullptr) {
    return_samples_ = HostTensor({DType::f64, {experiment_->rollout_rows()}});
  }
  take_role(model_.role);
}

void Collector::take_role(const Role& role) {
  if (loop_ && role == model_.role) return;
  differentiator_.reset();
  if (loop_ && role.task == model_.role.task) {
    model_.take_role(role);
    loop_->change_policy(model_);
  } else {
    loop_.reset();
    model_ = experiment_->model_in(role);
    EnvGroup group = group_;
    if (model_.role.task > 0)
      group.seed = Random(learning_random_.bits());  // which a resume restores
    loop_ = std::make_unique<EnvLoop>(model_, experiment_->open(experiment_->actors.device), group,
                                      ActingMode{.log_prob = model_.learns_from_log_probs});
    std::ranges::fill(discounted_returns_, 0);
  }
  if (experiment_->actors.send_gradients) {
    differentiator_.emplace(model_, loop_->store(), group_.count, UpdatePart::gradient_only);
  }
}

std::optional<std::string> Collector::restore(std::span<const std::byte> state) {
  ByteReader reader(state);
  if (experiment_->has_roles()) {
    Role role = model_.role;
    reader.read(role.task);
    if (role.task < 0 || role.task >= experiment_->tasks())
      throw Error("the saved task is impossible");
    take_role(role);
  }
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

Rollout& Collector::rollout_of(const Grant& grant) {
  return differentiator_ ? own_rollout_ : grant.delivery->rollout;
}

bool Collector::collect(const Grant& grant, const std::atomic<bool>& halt) {
  const Model& model = experiment_->model;
  Delivery& delivery = *grant.delivery;
  Rollout& rollout = rollout_of(grant);
  if (!std::exchange(under_way_, true)) {
    began_ = Stopwatch::Clock::now();
    if (rollout.steps == 0) {
      rollout = {model.seen, model.env.action_type(), model.traits.rollout_steps,
                 experiment_->actors.envs_each};
    }
    rollout.clear_finals();
    take_role(delivery.role);
    loop_->sync(*grant.snapshot);
    step_ = 0;
    seen_recorded_ = false;
  }
  if (!play(rollout, halt)) return false;

  // Saving comes first: it calls the environments, and a crash there changes the rollout.
  const Random learning_key(differentiator_ ? learning_random_.bits() : 0);
  delivery.actor_state.clear();
  ByteWriter writer(delivery.actor_state);
  if (experiment_->has_roles()) writer.write(model_.role.task);
  writer.write(learning_random_);
  writer.write(discounted_returns_);
  loop_->save(writer);
  under_way_ = false;
  measure(rollout, delivery.moments);
  const double acting = loop_->take_acting_seconds();
  delivery.spent = {Stopwatch::since(began_) - acting, acting};

  if (differentiator_) {
    const Stopwatch watch(delivery.spent.gradients);
    const Rollout* const batch = &rollout;
    differentiator_->load({&batch, 1});
    differentiator_->begin({grant.snapshot->steps}, learning_key, halt);
    differentiator_->end();
    delivery.metrics = differentiator_->metrics();
    delivery.gradient.resize(model.layout.size());
    loop_->store().read(Layout::kGradients, delivery.gradient);
  }
  delivery.version = grant.snapshot->version;
  delivery.episodes.clear();
  delivery.episodes.swap(loop_->envs().finished());
  return true;
}

bool Collector::play(Rollout& rollout, const std::atomic<bool>& halt) {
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

/// The step that failed is never stored: the one before becomes the last of its episode, and this
/// one is played again from a reset. The rollout before needs no change, as its end is bootstrapped
/// in any case.
void Collector::recover(const Grant& grant) {
  Rollout& rollout = rollout_of(grant);
  if (!std::exchange(seen_recorded_, false)) record_seen(rollout);
  if (step_ > 0) rollout.truncate_episodes(step_ - 1);
  std::ranges::fill(discounted_returns_, 0);
  loop_->envs().restart();
}

void Collector::record_seen(Rollout& rollout) {
  for (std::size_t i = 0; i < rollout.seen.size(); ++i) {
    Rollout::put(rollout.seen[i], step_, loop_->seen()[i]);
  }
}

void Collector::record_step(Rollout& rollout) {
  Table& acted = rollout.acted;
  Rollout::put(acted[Rollout::kAction], step_, loop_->policy().actions());
  if (const HostTensor* log_probs = loop_->policy().log_probs()) {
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

void Collector::measure(const Rollout& rollout, std::vector<Moments>& moments) {
  const std::vector<NormalizedColumn>& normalized = experiment_->model.normalized;
  moments.resize(normalized.size());
  for (std::size_t i = 0; i < normalized.size(); ++i) {
    const std::optional<std::size_t> column = normalized[i].field;
    moments[i].measure(column ? rollout.seen[*column] : return_samples_,
                       rollout.steps * rollout.envs);
  }
}

}  // namespace troupe

#include "diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "config_changes.h"

namespace troupe {
namespace {

// No diagnosis is made before the run has reached these counts.
constexpr std::int64_t kLeastSteps = 10'000, kLeastUpdates = 100, kLeastEpisodes = 5;
/// Clear signs are reported after this many steps, or after half of the run like the other signs.
constexpr std::int64_t kEarlySteps = 200'000;

std::optional<double> reported(const Progress& progress, const std::string& name) {
  const auto found = std::ranges::find(progress.learning, name, &NamedValues::value_type::first);
  return found == progress.learning.end() ? std::nullopt : std::optional(found->second);
}

double error_of(const EpisodeSummary& mean) { return mean.std_return / std::sqrt(mean.episodes); }

/// The return that more than half of the episodes have exactly, if there is one.
std::optional<double> return_of_most(const std::deque<Episode>& episodes) {
  for (const Episode& each : episodes) {
    if (2 * std::ranges::count(episodes, each.total_reward, &Episode::total_reward) >
        std::ssize(episodes))
      return each.total_reward;
  }
  return std::nullopt;
}

/// Returns the tips that apply: each is paired with an option, which this config must have.
std::string tips_for(const Experiment& experiment,
                     std::initializer_list<std::pair<const char*, const char*>> tips) {
  const Json config = parse_json(experiment.resolved);
  std::vector<std::string> usable;
  const Model& model = experiment.model;
  const auto is_raw = [&](const Field& field) {
    return field.space.kind() == Space::Kind::box && !field.is_u8_image() &&
           model.find_normalized(field.label()) == nullptr;
  };
  if (std::ranges::any_of(model.env.fields, is_raw))
    usable.emplace_back("switching on normalize.observations");
  if (model.return_column() == nullptr) usable.emplace_back("switching on normalize.rewards");
  for (const auto& [change, key] : tips) {
    if (has_key(config, key)) usable.push_back(fmt::format("{} {}", change, key));
  }
  return fmt::format("{}", fmt::join(usable, ", or "));
}

}  // namespace

Diagnosis::Diagnosis(const Experiment& experiment, Learner& learner)
    : experiment_(&experiment),
      learner_(&learner),
      watching_(learner.state().began_untrained && kind_of(experiment).plays() &&
                experiment.game() == nullptr) {
  if (!watching_) return;
  const std::span<const float> weights = learner.credits().oldest()->weights();
  first_weights_.assign(weights.begin(), weights.end());
}

double Diagnosis::share_done(std::int64_t steps, double seconds) const {
  const StopSettings& stop = experiment_->stop;
  const double by_seconds = stop.seconds ? seconds / *stop.seconds : 0;
  if (stop.seconds && !stop.steps) return by_seconds;
  return std::max(by_seconds,
                  static_cast<double>(steps) / static_cast<double>(stop.steps.value_or(2'000'000)));
}

void Diagnosis::watch_first_episodes(double seconds) {
  if (!watching_ || early_returns_) return;
  if (first_episodes_) {
    if (share_done(learner_->steps(), seconds) >= 0.25 || learner_->steps() >= kEarlySteps / 2)
      early_returns_ = learner_->tally().returns;
    return;
  }
  if (!has_typical_episodes(learner_->state())) return;
  const std::deque<Episode>& episodes = learner_->state().episodes.all();
  const bool overdue =
      learner_->steps() >= kLeastSteps || share_done(learner_->steps(), seconds) >= 0.1;
  if (std::ssize(episodes) >=
      (overdue ? kLeastEpisodes : std::int64_t{RecentEpisodes::kCapacity})) {
    first_episodes_ = summarize(episodes, experiment_->model.env.spec());
    first_majority_ = return_of_most(episodes);
    first_returns_ = learner_->tally().returns;
  }
}

bool Diagnosis::most_earn_as_at_first() const {
  return experiment_->model.env.is_continuous() && first_majority_ &&
         return_of_most(learner_->state().episodes.all()) == first_majority_;
}

bool Diagnosis::has_risen(const EpisodeSummary& recent) const {
  if (most_earn_as_at_first()) return false;
  const EpisodeSummary& first = first_episodes_.value();
  // Short episodes end first, so a small rise in the return is not yet learning.
  return recent.mean_return - first.mean_return >
         std::max(4 * std::hypot(error_of(first), error_of(recent)), first.std_return / 2);
}

bool Diagnosis::has_risen_a_little() const {
  const ReturnSum& all = learner_->tally().returns;
  if (!early_returns_ || all.episodes == early_returns_->episodes) return false;
  const double least =
      first_episodes_.value().std_return * std::max(2 / std::sqrt(first_returns_.episodes), 0.2);
  return all.mean_since(*early_returns_) - first_returns_.mean_since({}) > least;
}

std::optional<std::string> Diagnosis::examine(const Progress& now, const BestChoice& best) {
  const double done = share_done(now.steps, now.seconds);
  if (now.task.value_or(0) > 0 || (first_episodes_ && has_risen(now.recent))) watching_ = false;
  if (watching_) {
    largest_kl_ = std::max(largest_kl_, reported(now, "kl").value_or(INFINITY));
    returns_varied_ |= first_episodes_ && (now.recent.std_return > 0 ||
                                           now.recent.mean_return != first_episodes_->mean_return);

    const bool is_time = now.steps >= kLeastSteps && now.updates >= kLeastUpdates &&
                         (done >= 0.5 || now.steps >= kEarlySteps);
    const std::optional<Finding> cause = is_time ? cause_of_stall(now, done >= 0.5) : std::nullopt;
    if (cause && told_.insert(cause->sign).second) {
      return fmt::format("warning: the return has hardly risen in {} steps{}; try {}", now.steps,
                         cause->sign, cause->advice);
    }
  }

  // A dip is usual, so only a deep and lasting one is reported before the end.
  const std::optional<std::string> fall = best.describe_fall(0.5);
  if (!fall) fallen_since_.reset();
  if (fall && !fallen_since_) fallen_since_ = done;
  if (fall && done >= *fallen_since_ + 0.25 && done < 1 && !std::exchange(told_of_fall_, true))
    return "warning: " + *fall;
  return std::nullopt;
}

std::optional<Diagnosis::Finding> Diagnosis::cause_of_stall(const Progress& now, bool late) {
  const Experiment& experiment = *experiment_;
  const std::pair slower{"a lower", "optimizer.learning_rate"};
  const std::pair more_entropy{"a higher", "agent.entropy_weight"};
  if (now.episodes == 0 && late) return Finding{", since no episode has ended", "env.time_limit"};
  if (!first_episodes_) return std::nullopt;
  if (!returns_varied_) {
    if (!late) return std::nullopt;
    return Finding{", and no reward has ever varied: every episode has earned the same",
                   "a reward for progress, or a longer env.time_limit, or " +
                       tips_for(experiment, {more_entropy, {"more", "stop.steps"}})};
  }
  if (!policy_has_moved()) {
    return Finding{", and the policy does not move",
                   tips_for(experiment, {{"a higher", "optimizer.learning_rate"},
                                         {"a higher", "optimizer.clip_norm"}})};
  }
  const double spread = first_episodes_->std_return;
  if (late && spread > 0 && std::abs(first_episodes_->mean_return) > 30 * spread) {
    return Finding{", and a fixed amount dwarfs the differences between the returns",
                   "taking that amount out of the rewards, if no action can change it"};
  }
  if (reported(now, "actions/at_bounds") > 0.8) {
    return Finding{", and most actions sit at their bounds",
                   tips_for(experiment, {{"a lower", "network.initial_std"},
                                         {"a lower", "agent.action_noise"},
                                         {"a lower", "agent.entropy_weight"},
                                         slower})};
  }
  if (entropy_has_collapsed(now) && !has_risen_a_little()) {
    return Finding{", and the entropy has collapsed, so the policy no longer explores",
                   tips_for(experiment, {more_entropy,
                                         {"a higher", "network.initial_std"},
                                         {"a higher", "agent.target_entropy"},
                                         slower})};
  }
  if (!late || !told_.empty()) return std::nullopt;
  const std::pair narrower{"a lower", "network.initial_std"};
  const std::pair more_frames{"a higher", "env.frame_stack"};
  if (most_earn_as_at_first()) {
    return Finding{
        ", and most episodes still earn what they did at first",
        "a reward for progress; or if the useful actions are a small part of their bounds, " +
            tips_for(experiment,
                     {narrower, {"a lower", "agent.action_noise"}, {"more", "stop.steps"}})};
  }
  // The rest are weak signs, and a slow rise of a noisy return speaks against them.
  if (has_risen_a_little()) return std::nullopt;
  if (reported(now, "explained_variance").value_or(1) < 0.02) {
    return Finding{
        ", and the critic explains nothing of the returns",
        tips_for(experiment, {more_frames, {"a higher", "agent.value_weight"}, narrower})};
  }
  return Finding{"", tips_for(experiment, {narrower,
                                           {"a lower", "agent.action_noise"},
                                           {"another", "agent.gamma"},
                                           {"another", "optimizer.learning_rate"},
                                           more_frames})};
}

bool Diagnosis::policy_has_moved() {
  constexpr double kLeastKl = 1e-6, kLeastChange = 0.01;
  if (largest_kl_ < kLeastKl) return false;
  if (first_weights_.empty()) return true;
  const Layout& layout = experiment_->model.layout;
  const auto is_policy = [](const Variable& variable) {
    return variable.name.starts_with("policy/");
  };
  const bool has_own = std::ranges::any_of(layout.variables(), is_policy);
  const SnapshotPtr snapshot = learner_->credits().oldest();
  const std::span<const float> weights = snapshot->weights();
  double size = 0, change = 0;
  for (const Variable& variable : layout.variables()) {
    if (!variable.trainable || (has_own && !is_policy(variable))) continue;
    for (std::size_t i = variable.offset; i < variable.end; ++i) {
      size += std::pow(first_weights_[i], 2);
      change += std::pow(weights[i] - first_weights_[i], 2);
    }
  }
  if (change <= kLeastChange * kLeastChange * size) return false;
  first_weights_ = {};
  return true;
}

bool Diagnosis::entropy_has_collapsed(const Progress& now) const {
  const std::optional<double> entropy = reported(now, "entropy");
  const EnvSetup& env = experiment_->model.env;
  // Per part: one choice in 200 is not the likeliest, or the standard deviation is under 0.02.
  const double least = env.is_continuous() ? -2.5 : 0.03;
  return entropy && *entropy < least * static_cast<double>(env.action_type().size());
}

}  // namespace troupe

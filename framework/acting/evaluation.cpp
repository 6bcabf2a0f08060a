#include "evaluation.h"

#include <fmt/core.h>

#include <algorithm>

#include "devices.h"

namespace troupe {
namespace {

int env_count(const Model& model, const Evaluation::Settings& settings) {
  return model.env.fixed_batch.value_or(
      static_cast<int>(std::min<std::int64_t>({settings.episodes, settings.max_envs, 16})));
}

}  // namespace

std::int64_t episode_bound(const Experiment& experiment, std::int64_t longest) {
  return experiment.evaluation.bound_follows_training ? std::max<std::int64_t>(10 * longest, 1000)
                                                      : kLongestEpisode;
}

Model with_episode_bound(Model model, std::int64_t bound) {
  if (model.env.time_limit == 0) model.env.time_limit = bound * model.env.action_repeat;
  return model;
}

std::string describe_cut(const EpisodeSummary& summary) {
  return fmt::format(
      "{} of {} episodes had not ended after {} steps, and were cut there; env.time_limit sets "
      "another length",
      summary.cut, summary.episodes, summary.cut_length);
}

Evaluation::LoopMaker Evaluation::loop_for(const Experiment& experiment,
                                           const NamedTensors& checkpoint, MatchSettings matches) {
  return [&, matches = std::move(matches)](const Model& model,
                                           const EnvGroup& group) -> std::unique_ptr<PlayLoop> {
    if (experiment.game() != nullptr)
      return play_matches(experiment, model, checkpoint, group, matches);
    return std::make_unique<EnvLoop>(model, open_device("cpu"), group,
                                     ActingMode{.greedy = matches.greedy});
  };
}

Evaluation::Evaluation(const Model& model, const Settings& settings, const LoopMaker& make_loop)
    : model_(with_episode_bound(model, settings.episode_bound)),
      before_acting_(settings.before_acting),
      wanted_(settings.episodes),
      cut_at_(model.env.time_limit == 0 ? settings.episode_bound : 0) {
  const int envs = env_count(model, settings);
  const EnvGroup group{.count = envs,
                       .seed = settings.seed,
                       .hooks = settings.hooks,
                       .role = "evaluation environment",
                       .first_index = settings.first_index};
  loop_ = make_loop ? make_loop(model_, group)
                    : std::make_unique<EnvLoop>(model_, open_device("cpu"), group,
                                                ActingMode{.greedy = settings.greedy});
  for (int env = 0; env < envs; ++env) shares_.push_back((wanted_ + env) / envs);
}

bool Evaluation::advance(std::int64_t steps) {
  for (; steps > 0 && std::ssize(episodes_) < wanted_; --steps) {
    if (!started_ && !loop_->start_episodes()) return false;
    if (!std::exchange(started_, true) && before_acting_ && loop_->seen_by_all() != nullptr)
      before_acting_(*loop_->seen_by_all());
    if (!loop_->step()) return false;
    started_ = false;
    steps_ += std::ssize(shares_);
    for (Episode& episode : loop_->envs().finished()) {
      if (shares_[episode.env]-- <= 0) continue;
      if (episode.length == cut_at_ && !loop_->envs().outcomes()[episode.env].terminated) ++cut_;
      episodes_.push_back(std::move(episode));
    }
    loop_->envs().finished().clear();
  }
  return std::ssize(episodes_) == wanted_;
}

EpisodeSummary Evaluation::result() const {
  EpisodeSummary summary = summarize(episodes_, model_.env.spec());
  summary.cut = cut_;
  summary.cut_length = cut_at_;
  return summary;
}

void Evaluation::recover() {
  started_ = false;
  loop_->restart();
}

}  // namespace troupe

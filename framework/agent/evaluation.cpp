#include "evaluation.h"

#include <algorithm>

#include "devices.h"

namespace troupe {
namespace {

int env_count(const Model& model, const Evaluation::Settings& settings) {
  return model.env.fixed_batch.value_or(
      static_cast<int>(std::min<std::int64_t>(settings.episodes, settings.max_envs)));
}

}  // namespace

Model Evaluation::with_time_limit(Model model) {
  if (model.env.time_limit == 0) model.env.time_limit = kLongestEpisode;
  return model;
}

Evaluation::Evaluation(const Model& model, const Settings& settings)
    : model_(with_time_limit(model)),
      player_(
          model_, open_device("cpu"),
          {0, env_count(model, settings), settings.seed, settings.hooks, "evaluation environment"},
          {.greedy = settings.greedy}),
      wanted_(settings.episodes) {
  const int envs = env_count(model, settings);
  for (int env = 0; env < envs; ++env) shares_.push_back((wanted_ + env) / envs);
}

bool Evaluation::advance(std::int64_t steps) {
  for (; steps > 0 && std::ssize(episodes_) < wanted_; --steps) {
    if (!started_ && !player_.start_episodes()) return false;
    started_ = true;
    if (!player_.step()) return false;
    started_ = false;
    quiet_steps_ = player_.envs().finished().empty() ? quiet_steps_ + 1 : 0;
    for (Episode& episode : player_.envs().finished()) {
      if (shares_[episode.env]-- > 0) episodes_.push_back(std::move(episode));
    }
    player_.envs().finished().clear();
  }
  return std::ssize(episodes_) == wanted_;
}

void Evaluation::recover() {
  started_ = false;
  player_.envs().restart();
}

}  // namespace troupe

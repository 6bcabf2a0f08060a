#include "evaluation.h"

#include <algorithm>

#include "devices.h"

namespace troupe {
namespace {

int env_count(const Evaluation::Settings& settings) {
  return static_cast<int>(std::min<std::int64_t>(settings.episodes, settings.max_envs));
}

}  // namespace

Model Evaluation::with_time_limit(Model model) {
  if (model.env.time_limit == 0) model.env.time_limit = kLongestEpisode;
  return model;
}

Evaluation::Evaluation(const Model& model, const Settings& settings)
    : model_(with_time_limit(model)),
      player_(model_, open_device("cpu"),
              {0, env_count(settings), settings.seed, settings.heartbeat, "evaluation environment"},
              {.greedy = settings.greedy}),
      wanted_(settings.episodes) {
  const int envs = env_count(settings);
  for (int env = 0; env < envs; ++env) shares_.push_back((wanted_ + env) / envs);
}

bool Evaluation::advance(std::int64_t steps) {
  for (; steps > 0 && std::ssize(episodes_) < wanted_; --steps) {
    player_.start_episodes();
    player_.step();
    for (Episode& episode : player_.envs().finished()) {
      if (shares_[episode.env]-- > 0) episodes_.push_back(std::move(episode));
    }
    player_.envs().finished().clear();
  }
  return std::ssize(episodes_) == wanted_;
}

}  // namespace troupe

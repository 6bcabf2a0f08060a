#pragma once

#include <functional>
#include <string>
#include <vector>

#include "troupe/graph.h"

namespace troupe {

/// What a network sees of a batch of steps. The rows are time-major: row t * envs + e is step t of
/// environment e. While acting there is one step.
struct Observations {
  /// One leaf of the observation space, ready for a layer. An image is [rows, height, width,
  /// channels] and stays u8 if it was. Anything else is f32 [rows, features], with discrete values
  /// one-hot. Normalisation, if the config asks for it, has been applied.
  struct Field {
    bool is_image() const { return value.shape().size() == 4; }

    std::string name;
    Expr value;
    std::int64_t choices = 0;  ///< A Discrete field's size, else 0. Its newest frame is the last.
    /// Set for a discrete field that is too large to be used one-hot: i32 [rows, values], each
    /// below `vocabulary`.
    Expr indices;
    std::int64_t vocabulary = 0;
    /// Set for a set of entities, whose `value` is [rows, entities, features]: f32 [rows,
    /// entities], which is 0 for padding.
    Expr present;
  };

  std::vector<Field> fields;
  /// f32 [rows, choices], 0 for a forbidden action. Empty if the environment has no masks.
  Expr action_mask;
  /// f32 [rows], 1 on the first step of an episode.
  Expr first;

  /// Recurrent state, which the framework carries between steps and zeroes between episodes.
  /// `recall` gives it as f32 [envs, width] before the first step; `remember` takes it after the
  /// last. Within a batch of several steps, a layer must honour `first`.
  std::function<Expr(const std::string& name, std::int64_t width)> recall;
  std::function<void(const std::string& name, Expr state)> remember;

  /// The fields that the config's "env.critic_only" keeps out of `fields`.
  std::vector<Field> critic_only;
  /// Returns a copy that has those among its fields. No action may depend on it.
  Observations for_critic() const {
    Observations all = *this;
    all.fields.insert(all.fields.end(), critic_only.begin(), critic_only.end());
    all.critic_only.clear();
    return all;
  }
};

}  // namespace troupe

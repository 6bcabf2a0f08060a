#pragma once

#include "troupe/observations.h"

namespace troupe {

/// Experience to learn from: `steps` consecutive steps of each of `envs` environments. Everything
/// has steps * envs rows, time-major. Episodes may end and begin anywhere within it.
struct Batch {
  std::int64_t steps = 0;
  std::int64_t envs = 0;
  Observations observations;
  Expr actions;     ///< [rows, parts], as the agent chose them: before clipping and scaling.
  Expr log_probs;   ///< [rows], of those actions under the policy that chose them.
  Expr rewards;     ///< [rows], clipped and normalised if the config says so.
  Expr terminated;  ///< [rows], 1 where the task ended with this step.
  Expr truncated;   ///< [rows], 1 where the episode was cut short; both can be 1.
  /// Gives what the agent had in `Decision::outputs` under this name when it acted.
  std::function<Expr(const std::string& name)> output;
  /// [rows], `Decision::value` as it was then. Empty unless the actors had the present weights.
  Expr values;
};

/// Transitions drawn from replay. Each spans n steps, or fewer where its episode ends. They are
/// unrelated, unless the network has a memory: then they are time-major sequences, as in a `Batch`.
struct Transitions {
  Observations observations;
  Expr actions;  ///< [rows, parts], of the first step.
  Expr rewards;  ///< [rows], the discounted sum over the steps.
  /// The observations after the last step. At a time limit they are the episode's final ones.
  Observations next_observations;
  Expr discounts;  ///< [rows], gamma to the power of the steps; 0 if the task ended.
  Expr weights;    ///< [rows], at most 1, to undo the bias of drawing by priority; 0 for padding.
};

}  // namespace troupe

// What agent actors send to the learner.
#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>
#include "device_rollout.h"
#include "moments.h"
#include "rollout.h"
#include "statistics.h"
#include "troupe/agent.h"
#include "troupe/credit.h"
#include "variable_store.h"

namespace troupe {

/// What an actor sends in place of a rollout when it computes the gradient itself.
struct Gradient {
  std::vector<float> values;  ///< In the layout's order.
  MetricMeans metrics;        ///< What the agent reported while computing it.
};

/// What an actor sends once it has nothing more to give, which ends the run.
struct Exhausted {
  const char* stop_reason;
};

/// The statistics and state that accompany every delivery, whatever its payload.
struct ActorReport {
  TimeSpent spent;
  std::vector<Episode> episodes;  ///< The episodes that ended in the rollout.
  std::vector<Moments> moments;   ///< One for each column that the model normalises.
  /// The actor's state after the rollout. With it the learner can make a checkpoint at the end of
  /// any round, without asking actors that have moved on or are stuck.
  std::vector<std::byte> state;
  std::optional<std::int64_t> game_steps;  ///< The steps that it took, which in a game vary.
  ReturnSum unlisted;  ///< Of those that ended before `episodes`, where there are too many to list.
};

/// An actor's answer to one credit. The learner reuses a few of these, so their memory is allocated
/// once. Whoever holds one owns it.
struct Delivery {
  /// These return the payload, which must be of the type asked for.
  Rollout& rollout() { return std::get<Rollout>(payload); }
  const Rollout& rollout() const { return std::get<Rollout>(payload); }
  Gradient& gradient() { return std::get<Gradient>(payload); }
  /// Makes the payload a gradient, unless it is one.
  Gradient& as_gradient() {
    return std::holds_alternative<Gradient>(payload) ? gradient() : payload.emplace<Gradient>();
  }

  std::int64_t steps(std::int64_t usual) const { return report.game_steps.value_or(usual); }

  int actor = 0;
  std::optional<std::int64_t> worker;  ///< Set for a remote actor.
  std::int64_t version = 0;            ///< The version of the snapshot that acted.
  Role role;                           ///< Set when the credit is granted.
  ActorReport report;
  std::variant<Rollout, Gradient, Exhausted, DeviceRollout> payload;

  /// With several policies that learn, each has a part: this for the main one, and `others` for the
  /// rest. A part that is not filled has no rollout this time. One of a frozen policy never is.
  bool is_filled = true;
  std::vector<std::shared_ptr<Delivery>> others;
};
using DeliveryPtr = std::shared_ptr<Delivery>;

}  // namespace troupe

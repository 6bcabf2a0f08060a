// What passes between the learner and the agent actors.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "moments.h"
#include "rollout.h"
#include "statistics.h"
#include "troupe/agent.h"
#include "variable_store.h"

namespace troupe {

/// One rollout's worth of an actor's work. The learner hands the same few out again and again, so
/// their memory is allocated once. Whoever holds one owns it.
struct Delivery {
  int actor = 0;
  std::optional<std::int64_t> worker;  ///< Its number in the roster, for a remote actor.
  std::int64_t version = 0;            ///< Of the snapshot that acted.
  Role role;                           ///< Set when it is granted.

  Rollout rollout;              ///< Empty if the actor sends gradients.
  std::vector<float> gradient;  ///< In the layout's order; empty if it sends rollouts.
  MetricMeans metrics;          ///< From computing that gradient.

  bool out_of_data = false;  ///< Set, with nothing else, when recorded data has ended.

  TimeSpent spent;
  std::vector<Episode> episodes;
  std::vector<Moments> moments;  ///< One for each column that the model normalises.
  /// The actor's state after the rollout. With it the learner can cut a checkpoint at the end of
  /// any round, without asking actors that have moved on or are stuck.
  std::vector<std::byte> actor_state;
};
using DeliveryPtr = std::shared_ptr<Delivery>;

/// A credit: leave to collect one rollout with these weights, into this delivery.
struct Grant {
  SnapshotPtr snapshot;
  DeliveryPtr delivery;
};

}  // namespace troupe

#pragma once

#include "delivery.h"
#include "experiment.h"

namespace troupe {

/// The other learners of a run. Before each round, all send each other the reports of their
/// batches. So all count the same steps and episodes, keep the same statistics and meet a stop in
/// the same round, and rank 0 alone can make a checkpoint.
class Peers {
 public:
  /// Both must outlive it. Unless `with_rollouts` is set, others' deliveries have no payload.
  Peers(const Experiment& experiment, LearnerGroup& group, bool with_rollouts)
      : experiment_(&experiment), group_(&group), with_rollouts_(with_rollouts) {}

  /// Keeps the report of a delivery that is not learned from, for the next exchange.
  void hold_dropped(const Delivery& delivery);
  /// Returns false if any learner does not go on.
  bool exchange(std::span<const DeliveryPtr> own, bool goes_on);

  // These are of all learners, as of the last exchange.
  /// In the order of the actors' numbers.
  std::span<const DeliveryPtr> batch() const { return batch_; }
  std::span<const DeliveryPtr> dropped() const { return dropped_; }

 private:
  DeliveryPtr read_next(ByteReader& reader, bool with_rollout);

  const Experiment* experiment_;
  LearnerGroup* group_;
  bool with_rollouts_;
  std::vector<std::byte> held_;
  std::vector<DeliveryPtr> batch_, dropped_, pool_;
  std::size_t taken_ = 0;  ///< From the pool, in this exchange.
};

}  // namespace troupe

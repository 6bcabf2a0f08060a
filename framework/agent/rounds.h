// What a round of learning does with its deliveries.
#pragma once

#include "delivery.h"
#include "experiment.h"
#include "replay_buffer.h"
#include "update_runner.h"

namespace troupe {

class Rounds {
 public:
  virtual ~Rounds() = default;

  /// Starts the upload of a delivery that a later round may use.
  virtual void send_ahead(Delivery& /*delivery*/) {}
  /// `moment.batch` is the number of the round. Returns false, with nothing changed, if `halt`
  /// interrupts it.
  virtual bool begin(std::span<const DeliveryPtr> batch, const RunPosition& moment, Random random,
                     const std::atomic<bool>& halt) = 0;
  /// Waits for the round, adds its metrics, and gives the number of its updates.
  virtual std::int64_t end(std::span<const DeliveryPtr> batch, MetricMeans& metrics) = 0;

  virtual ReplayBuffer* replay() { return nullptr; }
};

/// All three must outlive the result. The last may be null.
std::unique_ptr<Rounds> make_rounds(const Experiment& experiment, VariableStore& store,
                                    WeightAverage* average);

}  // namespace troupe

#pragma once

#include "delivery.h"
#include "model.h"

namespace troupe {

/// Keeps the variables of normalisation up to date with the batches that are learned from.
class RunningStatistics {
 public:
  virtual ~RunningStatistics() = default;

  /// Before a batch is learned from, sets the variables that must include it already.
  virtual void write_ahead(std::span<const DeliveryPtr> batch) = 0;
  virtual void add(const Delivery& delivery) = 0;
  /// Sets the variables from what has been added, which also undoes `write_ahead`.
  virtual void write() = 0;

  // These are as in `Normalizer`.
  virtual void save(NamedTensors& checkpoint) = 0;
  virtual void load(const NamedTensors& checkpoint) = 0;
};

// The store must outlive the result.
/// Merges the moments that actors have measured.
std::unique_ptr<RunningStatistics> statistics_on_host(const Model& model, VariableStore& store);
/// Measures and merges on the store's device. Each batch has a `DeviceRollout` of `rows` rows from
/// each of `actors` actors.
std::unique_ptr<RunningStatistics> statistics_on_device(const Model& model, VariableStore& store,
                                                        int actors, std::int64_t rows);

}  // namespace troupe

#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "device.h"

namespace troupe {

/// All variables after one round of learning, in the layout's order. Never changed once it is
/// shared, so a reader sees all of one round and nothing of the next.
class Snapshot {
 public:
  Snapshot(std::int64_t of_version, std::int64_t at_steps, std::vector<float> weights)
      : version(of_version), steps(at_steps), weights_(std::move(weights)) {}

  /// Returns the weights, and first waits if they are still being downloaded from a GPU.
  const std::vector<float>& weights() const {
    if (mirror_) mirror_->wait();
    return weights_;
  }

  std::int64_t version;
  std::int64_t steps;  ///< The run's step count when it was published.
  /// The target weights of the same round, where the actors compute gradients and so need them.
  std::shared_ptr<const Snapshot> targets;
  /// In a game: those of the other policies, in their order.
  std::vector<std::shared_ptr<const Snapshot>> others;
  /// In self-play: the past snapshots, each with its chance of being drawn as the opponent.
  std::vector<std::shared_ptr<const Snapshot>> pool;
  std::vector<double> chances;

 private:
  friend class SnapshotPool;

  std::vector<float> weights_;
  std::unique_ptr<Mirror> mirror_;
};
using SnapshotPtr = std::shared_ptr<const Snapshot>;

/// Takes snapshots, reusing the memory of those that every reader has released.
class SnapshotPool {
 public:
  /// Takes a snapshot of the `size` floats at `weights`, after the device's work so far. The device
  /// and the size must be the same in every call.
  std::shared_ptr<Snapshot> take(Device& device, const void* weights, std::size_t size);

 private:
  struct Unused {
    std::mutex mutex;
    std::vector<std::unique_ptr<Snapshot>> snapshots;
  };

  std::shared_ptr<Unused> unused_ = std::make_shared<Unused>();
};

}  // namespace troupe

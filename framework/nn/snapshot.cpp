#include "snapshot.h"

namespace troupe {

std::shared_ptr<Snapshot> SnapshotPool::take(Device& device, const void* weights,
                                             std::size_t size) {
  std::unique_ptr<Snapshot> snapshot;
  if (const std::lock_guard lock(unused_->mutex); !unused_->snapshots.empty()) {
    snapshot = std::move(unused_->snapshots.back());
    unused_->snapshots.pop_back();
  }
  if (!snapshot) {
    snapshot = std::make_unique<Snapshot>(0, 0, std::vector<float>(size));
    snapshot->mirror_ = device.mirror(std::as_writable_bytes(std::span(snapshot->weights_)));
  }

  if (snapshot->mirror_) {
    snapshot->mirror_->download(weights);
  } else {
    device.download(snapshot->weights_.data(), weights, size * sizeof(float));
    device.synchronize();
  }
  return {snapshot.release(), [unused = unused_](Snapshot* released) {
            released->targets.reset();
            released->others.clear();
            released->pool.clear();
            const std::lock_guard lock(unused->mutex);
            unused->snapshots.emplace_back(released);
          }};
}

}  // namespace troupe

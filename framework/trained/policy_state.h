#pragma once

#include "model.h"

namespace troupe {

/// The f32 form in which a caller keeps what lasts from step to step: the memories, each field's
/// earlier frames, and a 1 once the episode has begun. All of it is 0 at an episode's start.
class PolicyState {
 public:
  /// The model must outlive it. `reads_first` is whether the policy reads the column "first".
  PolicyState(const Model& model, bool reads_first);

  /// For one row. It is 0 if nothing lasts.
  std::int64_t size() const { return size_; }
  /// Fills one row of `seen` from its state and each field's newest frame. The mask is left alone.
  void load(std::span<const float> state, std::span<const std::byte* const> frames, Table& seen,
            std::int64_t row) const;
  /// Writes the state that follows, once the policy has acted on `seen`.
  void store(const Table& seen, std::int64_t row, std::span<float> state) const;

 private:
  const Model* model_;
  std::int64_t size_ = 0;
};

}  // namespace troupe

#pragma once

#include "host_tensor.h"
#include "waker.h"
#include "wire.h"

namespace troupe {

/// All that a batch reads and writes in a step, for a process that has no run around it.
class BatchMemory final : public BatchStep {
 public:
  BatchMemory(const EnvSpec& spec, int count);

  std::span<const int> envs() const override { return at_work; }
  Action action(int env) override;
  Random& random(int env) override { return randoms_[env]; }
  Observation observation(int env) override { return {fields_, mask_, culprit = env}; }
  Outcome& outcome(int env) override { return outcomes_[env]; }
  const std::function<void()>& wake() const override { return waker.wake(); }

  wire::Format::Commands commands;
  std::vector<int> at_work;
  int culprit = -1;  ///< The last environment whose observation was asked for.
  Waker waker{nullptr};

 private:
  Observation::Buffer add_buffer(const TensorType& type);

  std::vector<HostTensor> storage_;
  std::vector<Observation::Buffer> fields_;
  Observation::Buffer mask_{};
  std::vector<Random> randoms_;
  std::vector<Outcome> outcomes_;
};

}  // namespace troupe

#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "cuda/fused_steps.h"
#include "troupe/error.h"
#include "troupe/op.h"

namespace troupe::cuda {

/// The work of one launch, in order. Fused steps stay data, so that small ones can share a kernel.
class Steps {
 public:
  using Enqueue = std::function<void(cudaStream_t)>;
  using Step = std::variant<FusedStep, Enqueue>;

  void each(std::int64_t count, const FusedBody& body) {
    all_.emplace_back(FusedStep{static_cast<int>(count), body});
  }
  void move(const Move& move) { each(move.count, move); }
  void call(Enqueue enqueue) { all_.emplace_back(std::move(enqueue)); }

  const std::vector<Step>& all() const { return all_; }

 private:
  std::vector<Step> all_;
};

/// The `run` of every built-in kernel. `capture` finds it there, and asks for its steps.
struct StepPlanner {
  void operator()(const Operands& /*operands*/) const {
    throw Error("a built-in CUDA kernel runs only in a recorded program");
  }

  std::function<void(const Operands&, Steps&)> plan;
};

inline Kernel kernel_of(decltype(StepPlanner::plan) plan, std::size_t scratch_bytes = 0) {
  return {StepPlanner{std::move(plan)}, scratch_bytes};
}

}  // namespace troupe::cuda

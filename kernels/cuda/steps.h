#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "cuda/tasks.h"
#include "troupe/op.h"

namespace troupe::cuda {

/// The work of one launch, in order. Tasks stay data, so that small ones can share a kernel.
class Steps {
 public:
  using Enqueue = std::function<void(cudaStream_t)>;
  using Step = std::variant<Task, Enqueue>;

  void each(std::int64_t count, const TaskBody& body) {
    all_.emplace_back(Task{static_cast<int>(count), body});
  }
  void move(const Move& move) { each(move.count, move); }
  void call(Enqueue enqueue) { all_.emplace_back(std::move(enqueue)); }

  const std::vector<Step>& all() const { return all_; }

 private:
  std::vector<Step> all_;
};

/// The `run` of every built-in kernel.
struct StepPlanner {
  void operator()(const Operands& operands) const {
    Steps steps;
    plan(operands, steps);
    auto* stream = static_cast<cudaStream_t>(operands.stream);
    for (const Steps::Step& step : steps.all()) {
      const Task* task = std::get_if<Task>(&step);
      task != nullptr ? launch(stream, {task, 1}) : std::get<Steps::Enqueue>(step)(stream);
    }
  }

  std::function<void(const Operands&, Steps&)> plan;
};

inline Kernel kernel_of(decltype(StepPlanner::plan) plan, std::size_t scratch_bytes = 0) {
  return {StepPlanner{std::move(plan)}, scratch_bytes};
}

}  // namespace troupe::cuda

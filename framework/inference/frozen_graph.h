#pragma once

#include <array>

#include "frozen_policy.h"

namespace troupe {

/// A frozen policy's nodes, bound to memory and to the portable CPU kernels.
class FrozenGraph {
 public:
  /// Checks every node by its op's shape rule, so no file can make a kernel leave its memory.
  explicit FrozenGraph(const std::vector<FrozenPolicy::Node>& nodes);

  std::byte* address(std::int64_t node) const { return addresses_.at(node); }
  /// Computes the nodes from `first` up to `end`, which need all earlier ones to have been
  /// computed.
  void run(std::int64_t first, std::int64_t end) const;

 private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  struct Step {
    std::int64_t node;
    Kernel kernel;
    std::vector<void*> inputs;
    void* output;
  };

  std::byte* allocate(std::size_t bytes);
  std::byte* hold(const FrozenPolicy::Node& leaf);

  std::vector<std::vector<Line>> blocks_;
  std::size_t allocated_ = 0;
  std::vector<std::byte*> addresses_;
  std::vector<Step> steps_;
  std::byte* scratch_ = nullptr;
};

}  // namespace troupe

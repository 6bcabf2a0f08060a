#include "cuda/capture.h"

#include <algorithm>

#include "cuda/context.h"
#include "cuda/steps.h"

namespace troupe::cuda {
namespace {

/// FusedSteps for one kernel, or else a call.
struct GraphNode {
  void touch(const Launch& launch) {
    reads.insert(reads.end(), launch.reads.begin(), launch.reads.end());
    writes.insert(writes.end(), launch.writes.begin(), launch.writes.end());
  }

  std::vector<FusedStep> fused_steps;
  Steps::Enqueue call;
  std::vector<AddressRange> reads, writes;
};

std::vector<GraphNode> nodes_of(std::span<const Launch> launches, cudaStream_t stream) {
  std::vector<GraphNode> nodes;
  for (const Launch& launch : launches) {
    const Operands operands{launch.inputs.data(), launch.output, launch.scratch, stream};
    Steps steps;
    if (const auto* planner = launch.kernel.run.target<StepPlanner>()) {
      planner->plan(operands, steps);
    } else {
      steps.call([&launch, operands](cudaStream_t) { launch.kernel.run(operands); });
    }
    for (const Steps::Step& step : steps.all()) {
      const FusedStep* fused = std::get_if<FusedStep>(&step);
      if (fused == nullptr) {
        nodes.push_back({.call = std::get<Steps::Enqueue>(step)});
      } else if (!nodes.empty() && can_join(nodes.back().fused_steps, *fused)) {
        nodes.back().fused_steps.push_back(*fused);
      } else {
        nodes.push_back({.fused_steps = {*fused}});
      }
      nodes.back().touch(launch);
    }
  }
  return nodes;
}

bool any_overlap(const std::vector<AddressRange>& some, const std::vector<AddressRange>& others) {
  return std::ranges::any_of(some, [&](AddressRange one) {
    return std::ranges::any_of(others, [&](AddressRange other) { return one.overlaps(other); });
  });
}

/// For each node, the earlier ones that it must wait for and that no other wait implies.
std::vector<std::vector<std::size_t>> waits_of(const std::vector<GraphNode>& nodes) {
  std::vector<std::vector<std::size_t>> waits(nodes.size());
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    std::vector<bool> follows(node);
    for (std::size_t earlier = node; earlier-- > 0;) {
      const GraphNode& a = nodes[earlier];
      const GraphNode& b = nodes[node];
      if (!follows[earlier]) {
        if (!any_overlap(a.writes, b.reads) && !any_overlap(a.writes, b.writes) &&
            !any_overlap(a.reads, b.writes)) {
          continue;
        }
        waits[node].push_back(earlier);
      }
      for (const std::size_t implied : waits[earlier]) follows[implied] = true;
    }
  }
  return waits;
}

/// What the next captured work would wait for.
std::vector<cudaGraphNode_t> capture_tail(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* nodes = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  std::size_t count = 0;
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, &edges, &count),
        "inspect a capture");
  return {nodes, nodes + count};
}

void enqueue(const std::vector<GraphNode>& nodes, cudaStream_t stream) {
  const std::vector<std::vector<std::size_t>> waits = waits_of(nodes);
  std::vector<std::vector<cudaGraphNode_t>> tails;
  for (const GraphNode& node : nodes) {
    std::vector<cudaGraphNode_t> before;
    for (const std::size_t earlier : waits[tails.size()]) {
      before.insert(before.end(), tails[earlier].begin(), tails[earlier].end());
    }
    check(cudaStreamUpdateCaptureDependencies(stream, before.data(), nullptr, before.size(),
                                              cudaStreamSetCaptureDependencies),
          "order a graph");
    node.call ? node.call(stream) : launch(stream, node.fused_steps);
    tails.push_back(capture_tail(stream));
  }
}

}  // namespace

std::shared_ptr<CUgraphExec_st> capture(cudaStream_t stream, std::span<const Launch> launches) {
  const std::vector<GraphNode> nodes = nodes_of(launches, stream);
  const auto lock = exclude_captures();
  // Relaxed, because the libraries set themselves up during their first calls.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "begin a capture");
  std::exception_ptr failure;
  try {
    enqueue(nodes, stream);
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t captured = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream, &captured);
  const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
  if (failure) std::rethrow_exception(failure);
  check(status, "end a capture");
  return create<Owned<cudaGraphExec_t, cudaGraphExecDestroy>>("prepare a graph",
                                                              cudaGraphInstantiate, captured, 0ULL);
}

}  // namespace troupe::cuda

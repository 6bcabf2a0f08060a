// Streams, events and graphs. Nothing runs until the host waits for it, and then only what it
// waits for; the nodes of a graph run as late as their edges allow.
#include <algorithm>
#include <deque>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "machine.h"

struct CUgraphNode_st {
  std::function<void()> work;
  std::vector<cudaGraphNode_t> before;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
  std::vector<cudaGraphNode_t> tail;
  bool spoiled = false;
};

struct CUgraphExec_st {
  std::shared_ptr<std::vector<std::function<void()>>> order;
};

struct CUstream_st : std::enable_shared_from_this<CUstream_st> {
  void run_until(std::size_t position) {
    if (done >= position) return;
    const emulator::DeviceAccess access;
    for (; done < position; ++done, pending.pop_front()) pending.front()();
  }
  std::size_t end() const { return done + pending.size(); }

  std::deque<std::function<void()>> pending;
  std::size_t done = 0;
  std::size_t last_graph = 0;     ///< The position after the latest graph.
  std::size_t last_download = 0;  ///< The same for a download, and its size.
  std::size_t download_bytes = 0;
  bool was_asked = false;
  std::unique_ptr<CUgraph_st> capture;
};

struct CUevent_st {
  void wait() const {
    if (stream) stream->run_until(position);
  }

  std::shared_ptr<CUstream_st> stream;
  std::size_t position = 0;
};

namespace emulator {
namespace {

std::vector<std::shared_ptr<CUstream_st>>& streams() {
  static auto* const all = new std::vector<std::shared_ptr<CUstream_st>>;
  return *all;
}

thread_local CUgraph_st* capture_of_this_thread = nullptr;

bool is_stream(cudaStream_t stream) {
  return std::ranges::any_of(streams(), [&](const auto& known) { return known.get() == stream; });
}

/// What a call that is not allowed on a capturing stream, or thread, must return.
cudaError_t outside_capture(cudaStream_t stream) {
  if (!is_stream(stream)) return cudaErrorInvalidResourceHandle;
  if (stream->capture) stream->capture->spoiled = true;
  return breaks_capture() || stream->capture ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

void schedule(cudaGraphNode_t node, std::set<cudaGraphNode_t>& placed,
              std::vector<std::function<void()>>& order) {
  if (!placed.insert(node).second) return;
  for (auto earlier = node->before.rbegin(); earlier != node->before.rend(); ++earlier) {
    schedule(*earlier, placed, order);
  }
  order.push_back(node->work);
}

}  // namespace

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  if (!is_stream(stream)) return cudaErrorInvalidResourceHandle;
  if (CUgraph_st* graph = stream->capture.get()) {
    graph->tail = {&graph->nodes.emplace_back(CUgraphNode_st{std::move(work), graph->tail})};
    return graph->spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
  }
  stream->pending.push_back(std::move(work));
  return cudaSuccess;
}

void note_copy(cudaStream_t stream, cudaMemcpyKind kind, std::size_t bytes) {
  for (const auto& other : streams()) {
    if (other.get() == stream && kind == cudaMemcpyDeviceToHost) {
      stream->last_download = stream->end() + 1;
      stream->download_bytes = bytes;
    }
    if (other.get() != stream && kind == cudaMemcpyHostToDevice &&
        other->done < other->last_graph) {
      controls().uploaded_beside_graphs += bytes;
    }
  }
}

void finish_all_streams() {
  for (const auto& stream : streams()) stream->run_until(stream->end());
}

bool breaks_capture() {
  if (capture_of_this_thread != nullptr) capture_of_this_thread->spoiled = true;
  return capture_of_this_thread != nullptr;
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned flags) {
  const auto lock = enter();
  if (flags != cudaStreamNonBlocking) return cudaErrorNotSupported;
  *pStream = streams().emplace_back(std::make_shared<CUstream_st>()).get();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto lock = enter();
  if (const cudaError_t refusal = outside_capture(stream)) return refusal;
  stream->run_until(stream->end());
  std::erase(streams(), stream->shared_from_this());
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto lock = enter();
  if (const cudaError_t refusal = outside_capture(stream)) return refusal;
  if (!stream->pending.empty()) ++controls().host_waits;
  stream->run_until(stream->end());
  return cudaSuccess;
}

/// Work is done by the second time that it is asked after.
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  const auto lock = enter();
  if (const cudaError_t refusal = outside_capture(stream)) return refusal;
  stream->was_asked = !stream->was_asked && !stream->pending.empty();
  if (stream->was_asked) return cudaErrorNotReady;
  stream->run_until(stream->end());
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const auto lock = enter();
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto lock = enter();
  if (const cudaError_t refusal = outside_capture(stream)) return refusal;
  *event = {stream->shared_from_this(), stream->end()};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto lock = enter();
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  if (event->stream && event->stream->done < event->position) ++controls().host_waits;
  event->wait();
  return cudaSuccess;
}

/// The wait is for the event as it is recorded now, whatever becomes of it later.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto lock = enter();
  if (const cudaError_t refusal = outside_capture(stream)) return refusal;
  if (controls().fault == Fault::missing_stream_wait) return cudaSuccess;
  return enqueue(stream, [recorded = *event] { recorded.wait(); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  const auto lock = enter();
  if (const cudaError_t refusal = outside_capture(stream)) return refusal;
  stream->capture = std::make_unique<CUgraph_st>();
  capture_of_this_thread = stream->capture.get();
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream,
                                     cudaStreamCaptureStatus* captureStatus_out,
                                     unsigned long long* /*id_out*/, cudaGraph_t* /*graph_out*/,
                                     const cudaGraphNode_t** dependencies_out,
                                     const cudaGraphEdgeData** /*edgeData_out*/,
                                     size_t* numDependencies_out) {
  const auto lock = enter();
  *captureStatus_out =
      stream->capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  if (!stream->capture) return cudaSuccess;
  *dependencies_out = stream->capture->tail.data();
  *numDependencies_out = stream->capture->tail.size();
  return cudaSuccess;
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* dependencies,
                                                const cudaGraphEdgeData* /*dependencyData*/,
                                                size_t numDependencies, unsigned flags) {
  const auto lock = enter();
  if (!stream->capture) return cudaErrorIllegalState;
  std::vector<cudaGraphNode_t>& tail = stream->capture->tail;
  if (flags == cudaStreamSetCaptureDependencies) tail.clear();
  const bool drops_one = controls().fault == Fault::missing_graph_edge && numDependencies > 1;
  tail.insert(tail.end(), dependencies + (drops_one ? 1 : 0), dependencies + numDependencies);
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  const auto lock = enter();
  if (!stream->capture) return cudaErrorIllegalState;
  if (stream->capture.get() != capture_of_this_thread) return cudaErrorStreamCaptureWrongThread;
  capture_of_this_thread = nullptr;
  std::unique_ptr<CUgraph_st> graph = std::move(stream->capture);
  *pGraph = graph->spoiled ? nullptr : graph.release();
  return *pGraph == nullptr ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  const auto lock = enter();
  ++controls().allocations;
  const auto order = std::make_shared<std::vector<std::function<void()>>>();
  std::set<cudaGraphNode_t> placed;
  for (auto node = graph->nodes.rbegin(); node != graph->nodes.rend(); ++node) {
    schedule(&*node, placed, *order);
  }
  *pGraphExec = new CUgraphExec_st{order};
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  delete graphExec;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  const auto lock = enter();
  if (const cudaError_t refusal = outside_capture(stream)) return refusal;
  ++controls().graph_launches;
  for (const auto& other : streams()) {
    if (other.get() == stream || other->done >= other->last_download) continue;
    controls().downloaded_beside_graphs += std::exchange(other->download_bytes, 0);
  }
  stream->last_graph = stream->end() + 1;
  return enqueue(stream, [order = graphExec->order] {
    for (const auto& work : *order) work();
  });
}

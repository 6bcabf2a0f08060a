// The kernels that run tasks.
#include <algorithm>
#include <cstring>

#include "cuda/task_binary.cuh"
#include "cuda/task_elementwise.cuh"
#include "cuda/task_layers.cuh"
#include "cuda/task_movement.cuh"
#include "cuda/task_reductions.cuh"
#include "troupe/error.h"

namespace troupe::cuda {
namespace {

constexpr int kTaskThreads = 256;
constexpr int kChainThreads = 512;

template <class Body>
struct Counted {
  int count;
  Body body;
};

template <class Body>
__global__ void __launch_bounds__(kTaskThreads, 4)
    run_task(const __grid_constant__ Counted<Body> task) {
  const int index = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (index < task.count) perform(task.body, index);
}

template <class... Bodies>
constexpr std::size_t count_of(math::List<Bodies...> /*list*/) {
  return sizeof...(Bodies);
}

template <class... Bodies>
constexpr std::size_t largest_of(math::List<Bodies...> /*list*/) {
  return std::max({sizeof(Bodies)...});
}

/// Small tasks that one block runs in order. A kernel's arguments may take 4 KiB.
struct Chain {
  struct Link {
    int count, kind;
    alignas(8) std::byte body[largest_of(JoinableBodies{})];
  };
  static constexpr std::size_t kCapacity = 4000 / sizeof(Link);

  Link links[kCapacity];
  int size;
};

__global__ void __launch_bounds__(kChainThreads, 1) run_chain(const __grid_constant__ Chain chain) {
  for (int i = 0; i < chain.size; ++i) {
    const Chain::Link& link = chain.links[i];
    with_entry(JoinableBodies{}, link.kind, [&]<class Body>(const Body*) {
      for (int index = threadIdx.x; index < link.count; index += blockDim.x) {
        perform(*reinterpret_cast<const Body*>(link.body), index);
      }
    });
    __syncthreads();
  }
}

__global__ void __launch_bounds__(kTaskThreads) run_moves(const __grid_constant__ Moves moves) {
  const Move& move = moves.each[blockIdx.y];
  for (int index = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); index < move.count;
       index += gridDim.x * blockDim.x) {
    perform(move, index);
  }
}

bool is_joinable(const Task& task) {
  return task.count <= Task::kSmall && task.body.index() < count_of(JoinableBodies{});
}

template <class... All>
int place_in(math::List<All...> /*list*/, std::string_view name) {
  const std::string_view names[] = {All::kName...};
  const auto* found = std::find(std::begin(names), std::end(names), name);
  if (found == std::end(names)) throw Error("there is no function " + std::string(name));
  return static_cast<int>(found - names);
}

}  // namespace

int function_number(std::string_view name) { return place_in(Functions{}, name); }

Move Move::of(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
              std::size_t rows, std::size_t bytes) {
  const int unit = widest_unit(to, to_pitch, from, from_pitch, bytes);
  const auto units = [&](std::size_t size) { return static_cast<std::int64_t>(size) / unit; };
  return {to,
          from,
          units(to_pitch),
          units(from_pitch),
          static_cast<int>(units(bytes)),
          static_cast<int>(units(rows * bytes)),
          unit};
}

bool can_join(std::span<const Task> tasks, const Task& next) {
  return !tasks.empty() && tasks.size() < Chain::kCapacity && is_joinable(tasks.back()) &&
         is_joinable(next);
}

void launch(cudaStream_t stream, std::span<const Task> tasks) {
  if (tasks.size() == 1) {
    const int count = tasks[0].count;
    const auto alone = [&]<class Body>(const Body& body) {
      launch_kernel(run_task<Body>, divide_up(count, kTaskThreads), kTaskThreads, stream,
                    Counted<Body>{count, body});
    };
    return std::visit(alone, tasks[0].body);
  }
  Chain chain{};
  int warps = 1;
  for (const Task& task : tasks) {
    Chain::Link& link = chain.links[chain.size++];
    link.count = task.count;
    link.kind = static_cast<int>(task.body.index());
    std::visit(
        [&](const auto& body) {
          std::memcpy(link.body, &body, std::min(sizeof body, sizeof link.body));
        },
        task.body);
    warps = std::max(warps, divide_up(task.count, kWarp));
  }
  launch_kernel(run_chain, 1, std::min(warps * kWarp, int{kChainThreads}), stream, chain);
}

void launch(cudaStream_t stream, const Moves& moves) {
  constexpr int kUnitsEachThread = 4;
  constexpr int kMostBlocks = 256;  // for each move; the small ones leave theirs idle
  int blocks = 1;
  for (const Move& move : std::span(moves.each, moves.size)) {
    blocks = std::max(blocks, divide_up(move.count, kUnitsEachThread * kTaskThreads));
  }
  launch_kernel(run_moves, dim3(std::min(blocks, kMostBlocks), moves.size), kTaskThreads, stream,
                moves);
}

}  // namespace troupe::cuda

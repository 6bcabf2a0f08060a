// The kernels that run fused steps.
#include <algorithm>
#include <cstring>

#include "cuda/fused_binary.cuh"
#include "cuda/fused_elementwise.cuh"
#include "cuda/fused_layers.cuh"
#include "cuda/fused_movement.cuh"
#include "cuda/fused_reductions.cuh"
#include "troupe/error.h"

namespace troupe::cuda {
namespace {

constexpr int kFusedThreads = 256;
constexpr int kChainThreads = 512;

template <class Body>
struct Counted {
  int count;
  Body body;
};

template <class Body>
__global__ void __launch_bounds__(kFusedThreads, 4)
    run_fused(const __grid_constant__ Counted<Body> fused) {
  const int index = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (index < fused.count) perform(fused.body, index);
}

template <class... Bodies>
constexpr std::size_t count_of(math::List<Bodies...> /*list*/) {
  return sizeof...(Bodies);
}

template <class... Bodies>
constexpr std::size_t largest_of(math::List<Bodies...> /*list*/) {
  return std::max({sizeof(Bodies)...});
}

/// Small fused steps that one block runs in order. A kernel's arguments may take 4 KiB.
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

__global__ void __launch_bounds__(kFusedThreads) run_moves(const __grid_constant__ Moves moves) {
  const Move& move = moves.each[blockIdx.y];
  for (int index = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); index < move.count;
       index += gridDim.x * blockDim.x) {
    perform(move, index);
  }
}

bool is_joinable(const FusedStep& fused) {
  return fused.count <= FusedStep::kSmall && fused.body.index() < count_of(JoinableBodies{});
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

bool can_join(std::span<const FusedStep> fused_steps, const FusedStep& next) {
  return !fused_steps.empty() && fused_steps.size() < Chain::kCapacity &&
         is_joinable(fused_steps.back()) && is_joinable(next);
}

void launch(cudaStream_t stream, std::span<const FusedStep> fused_steps) {
  if (fused_steps.size() == 1) {
    const int count = fused_steps[0].count;
    const auto alone = [&]<class Body>(const Body& body) {
      launch_kernel(run_fused<Body>, divide_up(count, kFusedThreads), kFusedThreads, stream,
                    Counted<Body>{count, body});
    };
    return std::visit(alone, fused_steps[0].body);
  }
  Chain chain{};
  int warps = 1;
  for (const FusedStep& fused : fused_steps) {
    Chain::Link& link = chain.links[chain.size++];
    link.count = fused.count;
    link.kind = static_cast<int>(fused.body.index());
    std::visit(
        [&](const auto& body) {
          std::memcpy(link.body, &body, std::min(sizeof body, sizeof link.body));
        },
        fused.body);
    warps = std::max(warps, divide_up(fused.count, kWarp));
  }
  launch_kernel(run_chain, 1, std::min(warps * kWarp, int{kChainThreads}), stream, chain);
}

void launch(cudaStream_t stream, const Moves& moves) {
  constexpr int kUnitsEachThread = 4;
  constexpr int kMostBlocks = 256;  // for each move; the small ones leave theirs idle
  int blocks = 1;
  for (const Move& move : std::span(moves.each, moves.size)) {
    blocks = std::max(blocks, divide_up(move.count, kUnitsEachThread * kFusedThreads));
  }
  launch_kernel(run_moves, dim3(std::min(blocks, kMostBlocks), moves.size), kFusedThreads, stream,
                moves);
}

}  // namespace troupe::cuda

// Runs a kernel's threads as fibers. A warp goes as far as it can before the next one starts, and
// the last block goes first, so whatever lacks a barrier sees stale memory.
#include <cuda_runtime.h>

#include <array>
#include <boost/context/fiber.hpp>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "machine.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace emulator {
namespace {

using boost::context::fiber;
constexpr unsigned kLanes = 32;

[[noreturn]] void stop(const char* reason) {
  std::fprintf(stderr, "emulated GPU: %s\n", reason);
  std::abort();
}

struct Thread {
  enum class State : std::uint8_t { ready, at_warp, at_block, done };

  State state = State::ready;
  fiber stack;
};

class Block {
 public:
  void run(const std::function<void()>& body, unsigned size) {
    body_ = &body;
    for (unsigned i = 0; i < size; ++i) threads_[i].state = Thread::State::ready;
    for (bool at_barrier = true; at_barrier;) {
      for (unsigned first = 0; first < size; first += kLanes) {
        run_warp(first, std::min(kLanes, size - first));
      }
      at_barrier = false;
      for (unsigned i = 0; i < size; ++i) {
        if (threads_[i].state != Thread::State::at_block) continue;
        threads_[i].state = Thread::State::ready;
        at_barrier = true;
      }
    }
  }

  void pause(Thread::State state) {
    threads_[threadIdx.x].state = state;
    fiber back = std::move(scheduler_).resume();
    scheduler_ = std::move(back);
  }

  std::array<void*, kLanes> offered{};
  void (*combine)(void* const*) = nullptr;

 private:
  void run_warp(unsigned first, unsigned count) {
    for (;;) {
      unsigned met = 0;
      for (threadIdx.x = first; threadIdx.x < first + count; ++threadIdx.x) {
        Thread& thread = threads_[threadIdx.x];
        if (thread.state == Thread::State::ready) resume(thread);
        if (thread.state == Thread::State::at_warp) ++met;
      }
      if (met == 0) return;
      if (met < kLanes) stop("only some lanes of a warp reached an instruction for all of them");
      combine(offered.data());
      for (unsigned i = first; i < first + count; ++i) threads_[i].state = Thread::State::ready;
    }
  }

  void resume(Thread& thread) {
    if (!thread.stack) thread.stack = take_stack();
    thread.stack = std::move(thread.stack).resume();
    if (thread.state == Thread::State::done) idle_.push_back(std::move(thread.stack));
  }

  fiber take_stack() {
    if (idle_.empty()) {
      return fiber([this](fiber&& scheduler) -> fiber {
        for (scheduler_ = std::move(scheduler);; pause(Thread::State::done)) (*body_)();
      });
    }
    fiber stack = std::move(idle_.back());
    idle_.pop_back();
    return stack;
  }

  const std::function<void()>* body_ = nullptr;
  std::array<Thread, 1024> threads_;
  std::vector<fiber> idle_;
  fiber scheduler_;
};

Block& block() {
  static auto* const only = new Block;  // never destroyed, as its fibers never end
  return *only;
}

}  // namespace

cudaError_t launch(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  const auto lock = enter();
  const dim3 grid = config.gridDim;
  const dim3 size = config.blockDim;
  if (size.y != 1 || size.z != 1 || config.dynamicSmemBytes != 0) return cudaErrorNotSupported;
  if (size.x - 1 >= 1024 || grid.x - 1 >= 0x7fffffff || grid.y - 1 >= 65535 ||
      grid.z - 1 >= 65535) {
    return cudaErrorInvalidConfiguration;
  }
  return enqueue(config.stream, [=, thread = std::move(thread)] {
    gridDim = grid;
    blockDim = size;
    for (blockIdx.z = grid.z; blockIdx.z-- > 0;) {
      for (blockIdx.y = grid.y; blockIdx.y-- > 0;) {
        for (blockIdx.x = grid.x; blockIdx.x-- > 0;) block().run(thread, size.x);
      }
    }
  });
}

void wait_for_block() {
  if (controls().fault != Fault::missing_barrier) block().pause(Thread::State::at_block);
}

void meet_warp(void* mine, void (*combine)(void* const*)) {
  block().offered[threadIdx.x % kLanes] = mine;
  block().combine = combine;
  block().pause(Thread::State::at_warp);
}

}  // namespace emulator

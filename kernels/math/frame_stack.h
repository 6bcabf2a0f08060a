#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace troupe {

/// Shifts a frame into `stack`, which is [elements, frames], oldest first. The first of an episode
/// fills it.
template <class From, class T>
void push_onto_stack(std::span<const From> frame, T* stack, std::int64_t frames, bool first) {
  const std::int64_t size = std::ssize(frame);
  // Moving everything by one element ages each frame; what wraps around is overwritten below.
  if (frames > 1) std::memmove(stack, stack + 1, (size * frames - 1) * sizeof(T));
  for (std::int64_t age = first ? 0 : frames - 1; age < frames; ++age) {
    for (std::int64_t i = 0; i < size; ++i) stack[i * frames + age] = static_cast<T>(frame[i]);
  }
}

}  // namespace troupe

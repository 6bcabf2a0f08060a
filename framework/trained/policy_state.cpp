#include "policy_state.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace troupe {
namespace {

/// The caller's state may hold anything, and a cast that overflows is undefined.
template <class T>
T saturated(float x) {
  using Limits = std::numeric_limits<T>;
  if constexpr (Limits::is_integer) {
    if (x >= static_cast<float>(Limits::max())) return Limits::max();
    if (x <= static_cast<float>(Limits::lowest())) return Limits::lowest();
  }
  return static_cast<T>(x);
}

}  // namespace

PolicyState::PolicyState(const Model& model, bool reads_first) : model_(&model) {
  for (std::size_t i = model.first_column + 1; i < model.seen.size(); ++i)
    size_ += model.seen[i].row.size();
  for (const Field& field : model.env.fields)
    size_ += field.space.type().size() * (model.env.frame_stack - 1);
  if (size_ > 0 || reads_first) ++size_;
}

void PolicyState::load(std::span<const float> state, std::span<const std::byte* const> frames,
                       Table& seen, std::int64_t row) const {
  const bool first = state.empty() || state.back() == 0;
  const float* next = state.data();
  seen[model_->first_column].as<float>()[row] = first ? 1 : 0;
  for (std::size_t i = model_->first_column + 1; i < seen.size(); ++i) {
    const std::int64_t width = model_->seen[i].row.size();
    std::copy_n(std::exchange(next, next + width), width, &seen[i].as<float>()[row * width]);
  }
  const std::int64_t depth = model_->env.frame_stack;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const TensorType& type = model_->env.fields[i].space.type();
    std::byte* stack = &seen[i].bytes[row * depth * type.bytes()];
    with_type(type.dtype, [&]<class T>(T) {
      // The earlier frames go to the end of each stack, from where the new frame shifts them.
      for (std::int64_t at = 0, end = depth > 1 ? type.size() * depth : 0; at < end; ++at) {
        if (at % depth > 0) reinterpret_cast<T*>(stack)[at] = saturated<T>(*next++);
      }
    });
    model_->env.push_frame({frames[i], type.bytes()}, type.dtype, stack, first);
  }
}

void PolicyState::store(const Table& seen, std::int64_t row, std::span<float> state) const {
  if (state.empty()) return;
  float* next = state.data();
  for (std::size_t i = model_->first_column + 1; i < seen.size(); ++i) {
    const std::int64_t width = model_->seen[i].row.size();
    next = std::copy_n(&seen[i].as<float>()[row * width], width, next);
  }
  const std::int64_t depth = model_->env.frame_stack;
  for (std::size_t i = 0; depth > 1 && i < model_->env.fields.size(); ++i) {
    const std::int64_t size = model_->seen[i].row.size();
    with_type(seen[i].type.dtype, [&]<class T>(T) {
      const T* stack = &seen[i].as<T>()[row * size];
      for (std::int64_t at = 0; at < size; ++at) {
        if (at % depth > 0) *next++ = static_cast<float>(stack[at]);
      }
    });
  }
  state.back() = 1;
}

}  // namespace troupe

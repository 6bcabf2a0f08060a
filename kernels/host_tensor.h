#pragma once

#include <span>
#include <utility>
#include <vector>

#include "troupe/tensor.h"

namespace troupe {

/// A tensor that owns its elements in host memory.
struct HostTensor {
  HostTensor() = default;
  /// All zeros.
  explicit HostTensor(TensorType of) : type(std::move(of)), bytes(type.bytes()) {}
  static HostTensor from_values(TensorType type, std::span<const double> values);

  /// `T` must be the element type.
  template <class T>
  std::span<T> as() {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  /// The elements, whatever their type.
  std::vector<double> values() const;

  bool operator==(const HostTensor&) const = default;

  TensorType type;
  std::vector<std::byte> bytes;
};

}  // namespace troupe

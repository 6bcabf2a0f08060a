#pragma once

#include <algorithm>
#include <map>

#include "device.h"

namespace troupe {

/// Lays blocks out in one arena and reuses those that are given back, lowest offset first.
class Arena {
 public:
  Arena(std::size_t alignment, std::size_t smallest_reused)
      : alignment_(alignment), smallest_reused_(smallest_reused) {}

  std::size_t take(std::size_t bytes) {
    std::size_t offset = 0;
    bytes = align_up(bytes, alignment_);
    for (const auto& [begin, end] : taken_) {
      if (begin - offset >= bytes) break;
      offset = end;
    }
    taken_[offset] = offset + bytes;
    size_ = std::max(size_, offset + bytes);
    return offset;
  }
  void give_back(std::size_t offset) {
    if (taken_.at(offset) - offset >= smallest_reused_) taken_.erase(offset);
  }
  std::size_t size() const { return size_; }

 private:
  std::size_t alignment_, smallest_reused_;
  std::map<std::size_t, std::size_t> taken_;
  std::size_t size_ = 0;
};

}  // namespace troupe

#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "device.h"

namespace troupe {

/// Lays blocks out in one arena and reuses those that are given back, lowest offset first.
class Arena {
 public:
  Arena(std::size_t alignment, std::size_t smallest_reused)
      : alignment_(alignment), smallest_reused_(smallest_reused) {}

  /// Returns the offset of a new block. Memory that one owner has used never goes to another.
  std::size_t take(std::size_t bytes, unsigned owner = 0) {
    bytes = align_up(bytes, alignment_);
    std::size_t offset = 0;
    for (const auto& [begin, end] : closed_to(owner)) {
      if (begin >= offset + bytes) break;
      offset = std::max(offset, end);
    }
    taken_[offset] = offset + bytes;
    ever_taken_[owner].emplace(offset, offset + bytes);
    size_ = std::max(size_, offset + bytes);
    return offset;
  }
  void give_back(std::size_t offset) {
    if (taken_.at(offset) - offset >= smallest_reused_) taken_.erase(offset);
  }
  std::size_t size() const { return size_; }

 private:
  using Blocks = std::set<std::pair<std::size_t, std::size_t>>;

  Blocks closed_to(unsigned owner) const {
    Blocks blocks(taken_.begin(), taken_.end());
    for (const auto& [other, theirs] : ever_taken_) {
      if (other != owner) blocks.insert(theirs.begin(), theirs.end());
    }
    return blocks;
  }

  std::map<unsigned, Blocks> ever_taken_;
  std::size_t alignment_, smallest_reused_;
  std::map<std::size_t, std::size_t> taken_;
  std::size_t size_ = 0;
};

}  // namespace troupe

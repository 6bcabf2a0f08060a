#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "troupe/error.h"

namespace troupe {

template <class T>
concept PlainData = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

/// Appends state to a buffer, for a `ByteReader` to read back in the same order.
class ByteWriter {
 public:
  explicit ByteWriter(std::vector<std::byte>& buffer) : buffer_(&buffer) {}

  template <PlainData T>
  void write(const T& value) {
    append(&value, sizeof value);
  }
  template <PlainData T>
  void write(const std::vector<T>& values) {
    write(std::uint64_t{values.size()});
    append(values.data(), values.size() * sizeof(T));
  }

 private:
  void append(const void* data, std::size_t size) {
    const std::size_t end = buffer_->size();
    buffer_->resize(end + size);
    if (size > 0) std::memcpy(buffer_->data() + end, data, size);
  }

  std::vector<std::byte>* buffer_;
};

/// Throws `Error` rather than read past the end.
class ByteReader {
 public:
  explicit ByteReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <PlainData T>
  void read(T& value) {
    require(1, sizeof value);
    take(&value, sizeof value);
  }
  template <PlainData T>
  void read(std::vector<T>& values) {
    std::uint64_t count = 0;
    read(count);
    require(count, sizeof(T));
    values.resize(count);
    take(values.data(), count * sizeof(T));
  }
  bool at_end() const { return rest_.empty(); }

 private:
  void require(std::uint64_t count, std::size_t size) const {
    if (count > rest_.size() / size) throw Error("the saved state ends too early");
  }
  void take(void* data, std::size_t size) {
    if (size > 0) std::memcpy(data, rest_.data(), size);
    rest_ = rest_.subspan(size);
  }

  std::span<const std::byte> rest_;
};

}  // namespace troupe

// Copying between the rows of tables and the records of replay.
#pragma once

#include <cstring>

#include "host_tensor.h"

namespace troupe {

inline std::byte* row_in(HostTensor& column, std::int64_t row) {
  return column.bytes.data() + row * (column.bytes.size() / column.type.shape[0]);
}

inline const std::byte* row_in(const HostTensor& column, std::int64_t row) {
  return column.bytes.data() + row * (column.bytes.size() / column.type.shape[0]);
}

/// Copies `count` elements that lie `from_step` and `to_step` elements apart.
inline void copy_strided(std::byte* to, std::size_t to_step, const std::byte* from,
                         std::size_t from_step, std::size_t count, std::size_t element_bytes) {
  if (to_step == 1 && from_step == 1) {
    std::memcpy(to, from, count * element_bytes);
  } else if (element_bytes == 1) {
    for (std::size_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
  } else {
    for (std::size_t i = 0; i < count * element_bytes; i += element_bytes) {
      std::memcpy(to + i * to_step, from + i * from_step, element_bytes);
    }
  }
}

}  // namespace troupe

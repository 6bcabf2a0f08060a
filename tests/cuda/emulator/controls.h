// What tests can set and see in the emulated GPU.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
namespace emulator {

/// Each makes the emulator act as if the calling code had that mistake.
enum class Fault : std::uint8_t {
  none,
  swapped_transpose,
  missing_barrier,
  missing_stream_wait,
  missing_graph_edge
};

struct Controls {
  Fault fault = Fault::none;  ///< Starts as the number in EMULATED_FAULT.
  std::size_t memory = std::size_t{2} << 30;
  int newest_architecture = 800;  ///< That the kernels count as compiled for.
  bool can_register = true;       ///< Whether cudaHostRegister works.

  std::int64_t allocations = 0;  ///< Of device or pinned memory.
  std::int64_t host_waits = 0;
  std::int64_t graph_launches = 0;
  std::int64_t pageable_copies = 0;
  /// Bytes that were given to copy while a graph was waiting in another stream, and the reverse.
  std::size_t uploaded_beside_graphs = 0;
  std::size_t downloaded_beside_graphs = 0;
};
Controls& controls();

}  // namespace emulator
#pragma GCC visibility pop

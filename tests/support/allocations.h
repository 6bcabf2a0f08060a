#pragma once

#include <cstddef>

namespace troupe::test {

/// How often this thread has called operator new, in any library. AddressSanitizer has its own
/// operator, so there it stays 0.
std::size_t allocations_so_far();

}  // namespace troupe::test

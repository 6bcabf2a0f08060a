#pragma once

#include <cstddef>
#include <span>

namespace troupe::test {

/// Takes a stream as both sides of the bridge would: a hello, then results, commands and failures.
/// Gives the number of messages, or throws `Error`. It is what the fuzzers call.
int read_wire(std::span<const std::byte> stream, std::size_t piece_bytes);

}  // namespace troupe::test

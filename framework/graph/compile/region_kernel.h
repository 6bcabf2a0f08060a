#pragma once

#include <span>

#include "lowering.h"

namespace troupe {

using Addresses = std::function<std::byte*(const Place&)>;

/// One CPU kernel for all the instructions of a region. Its inputs are all that they read or write
/// whole, and the tiles lie in its scratch memory.
Launch launch_of_region(std::span<const Instruction> instructions, const Device& device,
                        const Addresses& address);

}  // namespace troupe

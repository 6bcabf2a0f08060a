#pragma once

#include "cuda/context.h"

namespace troupe::cuda {

std::unique_ptr<Mirror> make_mirror(std::shared_ptr<Context> context, std::span<std::byte> host);

}  // namespace troupe::cuda

#pragma once

#include "cuda/context.h"

namespace troupe::cuda {

std::unique_ptr<Device> open_gpu(int ordinal, const DeviceSettings& settings);

}  // namespace troupe::cuda

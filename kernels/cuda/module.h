// What the CUDA module exports. This header alone needs no toolkit.
#pragma once

#include "devices.h"

namespace troupe {

struct CudaModule {
  Gpus (*find_gpus)();
  std::unique_ptr<Device> (*open)(int ordinal, const DeviceSettings& settings);
};

}  // namespace troupe

// Finding and opening devices.
#pragma once

#include "device.h"

namespace troupe {

struct Gpus {
  std::vector<DeviceInfo> usable;
  std::string problem;  ///< Why there is none, or why some were left out.
};

/// The first call loads CUDA if the machine has a driver, which can take a second.
const Gpus& find_gpus();

/// Every usable device, then "cuda" with the problem, if there is one.
std::vector<DeviceInfo> list_devices();

/// Normalises a request to "auto", "cpu" or "cuda:N". It ignores case, and "cuda" is "cuda:0".
std::optional<std::string> device_name(std::string_view request);

/// Throws `ConfigError` with the cause if this machine cannot use the device.
void require_device(const std::string& name);

/// A new stream on "cpu" or "cuda:N".
std::unique_ptr<Device> open_device(const std::string& name, const DeviceSettings& settings = {});

}  // namespace troupe

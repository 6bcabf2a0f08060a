#include "placement.h"

#include <fmt/core.h>

#include "device_check.h"

namespace troupe {
namespace {

/// A core does this many multiply-adds in about a millisecond. Below that, what a GPU saves in a
/// typical run does not repay the seconds that it takes to start.
constexpr double kWorthAGpu = 2e7;

void require_sound(const Experiment& experiment, const std::string& device, const char* key) {
  try {
    require_device(device);
    if (device != "cpu") check_against_cpu(experiment, device);
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    throw ConfigError(fmt::format("{}: {}: {}", experiment.source, key, error.what()));
  }
}

std::string choose_for(const Experiment& experiment,
                       const std::function<void(const std::string&)>& tell) {
  const auto cpu_because = [&](const std::string& reason) {
    tell("device auto chose cpu: " + reason);
    return "cpu";
  };
  const UpdateProgram update = trace_update(experiment.model, experiment.batch_envs(),
                                            experiment.learner_role(), Packing::tight);
  if (update.multiply_adds() < kWorthAGpu * static_cast<double>(update.updates())) {
    return cpu_because("the learner's updates are too small to gain from a GPU");
  }
  if (find_gpus().usable.empty()) return cpu_because(find_gpus().problem);

  const DeviceInfo& gpu = find_gpus().usable.front();
  try {
    check_against_cpu(experiment, gpu.name);
  } catch (const Error& error) {
    tell(fmt::format("warning: {}", error.what()));
    return cpu_because(gpu.name + " failed its check");
  }
  tell(fmt::format("device auto chose {} ({}): the updates are large, and one agreed with the CPU",
                   gpu.name, gpu.description));
  return gpu.name;
}

}  // namespace

std::string place_learner(const Experiment& experiment,
                          const std::function<void(const std::string&)>& tell) {
  const bool open = experiment.device == "auto";
  if (!open) require_sound(experiment, experiment.device, "device");
  std::string device = open ? choose_for(experiment, tell) : experiment.device;
  if (experiment.actors.device != device) {
    require_sound(experiment, experiment.actors.device, "actors.device");
  }
  return device;
}

}  // namespace troupe

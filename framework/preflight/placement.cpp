#include "placement.h"

#include <fmt/core.h>

#include <algorithm>

#include "device_check.h"
#include "learning_kind.h"

namespace troupe {
namespace {

/// A core does this many multiply-adds in about a millisecond. Below that, what a GPU saves in a
/// typical run does not repay the seconds that it takes to start.
constexpr double kWorthAGpu = 2e7;

void examine(const Experiment& experiment, const std::string& gpu, const Notice& notice) {
  const DeviceInfo& card = *std::ranges::find(find_gpus().usable, gpu, &DeviceInfo::name);
  notice(fmt::format("comparing one update on {} ({}) with the CPU", gpu, card.description));
  const std::optional<double> difference = check_against_cpu(experiment, gpu);
  kind_of(experiment).check_on(experiment, gpu);
  notice(difference
             ? gpu + " agrees with the CPU"
             : "warning: nothing could be compared, as that update is not finite on the CPU");
}

void require_sound(const Experiment& experiment, const std::string& device, const char* way_out,
                   const Notice& notice) {
  try {
    require_device(device);
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("{}; to do without it, add {}", error.what(), way_out));
  }
  if (device != "cpu") examine(experiment, device, notice);
}

std::string choose_for(const Experiment& experiment, const Notice& notice) {
  const auto cpu_because = [&](const std::string& reason) {
    notice("device auto chose cpu: " + reason);
    return "cpu";
  };
  const UpdatePart part = kind_of(experiment).learner_part();
  const UpdateProgram update =
      trace_update(experiment.model, experiment.update_envs(), part, Packing::tight);
  if (update.multiply_adds() < kWorthAGpu * static_cast<double>(update.minibatches())) {
    return cpu_because(part == UpdatePart::apply_only
                           ? "the actors compute the gradients, and the learner only applies them"
                           : "the learner's updates are too small to gain from a GPU");
  }
  if (find_gpus().usable.empty()) return cpu_because(find_gpus().problem);

  const std::string& gpu = find_gpus().usable.front().name;
  try {
    examine(experiment, gpu, notice);
    // The comparison may have used a part of the batch, and the whole must fit too.
    const std::unique_ptr<Device> device = open_device(gpu, experiment.cuda);
    VariableStore store(*device, experiment.model.layout);
    const UpdateRunner runner(experiment.model, store, experiment.update_envs(), part);
  } catch (const Error& error) {
    notice(fmt::format("warning: {}", error.what()));
    return cpu_because(gpu + " cannot do this run");
  }
  notice(fmt::format("device auto chose {}: the learner's updates are large", gpu));
  return gpu;
}

}  // namespace

std::string place_learner(const Experiment& experiment, const Notice& notice) {
  const bool open = experiment.device == "auto";
  if (!open) require_sound(experiment, experiment.device, "--device cpu", notice);
  std::string device = open ? choose_for(experiment, notice) : experiment.device;
  if (experiment.actors.device != device) {
    require_sound(experiment, experiment.actors.device, "--set actors.device=cpu", notice);
  }
  return device;
}

}  // namespace troupe

#pragma once

#include "update_program.h"
#include "variable_store.h"

namespace troupe {

/// Where an update gave a loss or a gradient that is not finite.
struct DivergedUpdate {
  const Plan& plan;  ///< Its inputs are still those of that update, if the device is the CPU.
  std::int64_t envs;
  std::size_t stage;
  std::int64_t steps;
};

/// Computes the stage again, keeping every value, and follows those that are not finite back to the
/// first. Gives a phrase that names its op, or nothing if the fault does not recur.
std::optional<std::string> find_divergence(const Model& model, VariableStore& store,
                                           const DivergedUpdate& update);

}  // namespace troupe

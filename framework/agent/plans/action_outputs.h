// What an agent's decision means in the environment's units. It is part of the acting graph, so
// training, evaluation, prediction and exports cannot differ in it.
#pragma once

#include "observation_inputs.h"

namespace troupe {

/// The inputs of a graph that samples with a temperature. The first is f32 [rows]. The second is
/// f32 [rows, parts]: uniform in [0, 1) for choices, and standard normal for continuous actions.
inline constexpr const char* kTemperatureInput = "temperature";
inline constexpr const char* kNoiseInput = "noise";

Expr to_env_units(Expr actions, const EnvSetup& env);

/// Gives those of "probabilities", "q_values", "mean" and "deviation" that the agent's distribution
/// has. With `tempered` they are at the input temperature, and "sampled_action" comes before them.
std::vector<std::pair<Column, Expr>> distribution_outputs(const Model& model,
                                                          const DistributionParameters& parameters,
                                                          Expr mask, const ColumnSource& inputs,
                                                          bool tempered);

}  // namespace troupe

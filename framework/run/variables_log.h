#pragma once

#include "statistics.h"
#include "variable_store.h"

namespace troupe {

/// A line of variables.jsonl. For each trainable variable it has the norm of the last update's
/// gradient, before clipping, and histograms of the values and of that gradient.
std::string variables_line(VariableStore& store, const Progress& progress);

}  // namespace troupe

// Turns raw columns into what agents see. Acting, learning and evaluation all come through here.
#pragma once

#include <functional>

#include "model.h"
#include "trace.h"

namespace troupe {

/// Gives the raw rows of a column.
using ColumnSource = std::function<Expr(const Column&)>;

/// Reads each column from the graph's input `prefix` + its name.
ColumnSource inputs_of(Trace& trace, std::int64_t rows, const std::string& prefix = "");

/// `per_step` gives the columns for all rows, and `per_sequence` the recurrent states before the
/// first step. The states after the last step are discarded.
Observations make_observations(const Model& model, const ColumnSource& per_step,
                               const ColumnSource& per_sequence);

/// Divides by the running scale of the discounted return, if the model normalises rewards.
Expr scale_rewards(const Model& model, Expr rewards);

/// Undoes `scale_rewards`, for values and returns.
Expr in_env_units(const Model& model, Expr values);

Column memory_column(const std::string& name, std::int64_t width);

}  // namespace troupe

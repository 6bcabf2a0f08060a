#pragma once

#include <optional>

#include "troupe/op.h"

namespace troupe {

/// An op's `RowSplit`, checked against one call.
struct RowTiling : RowSplit {
  /// Returns the call with its rows scaled by `part` / `whole`.
  Call narrowed(Call call, std::int64_t part, std::int64_t whole) const;

  std::int64_t rows = 0;
};

/// Unset if the call cannot be split. Throws `Error` if the op's rule does not fit the call.
std::optional<RowTiling> row_split(const Op& op, const Call& call);

}  // namespace troupe

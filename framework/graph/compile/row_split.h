#pragma once

#include <optional>

#include "troupe/op.h"

namespace troupe {

/// How a call can be made for a few rows at a time.
struct RowSplit {
  /// The call for `part` of every `whole` rows.
  Call narrowed(Call call, std::int64_t part, std::int64_t whole) const;

  std::int64_t rows = 0;
  std::vector<bool> cut;  ///< For each input, whether it has the rows. If not, it is read whole.
  bool sums = false;      ///< The result is a sum over the rows. If not, it has them too.
  bool in_place = false;  ///< Whether its CPU kernel may write over an input of the result's type.
};

/// Unset for an op that is not built in, or whose rows depend on each other or on their number.
std::optional<RowSplit> row_split(const Op& op, const Call& call);

}  // namespace troupe

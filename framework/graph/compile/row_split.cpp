#include "row_split.h"

#include <algorithm>
#include "troupe/error.h"

namespace troupe {

Call RowTiling::narrowed(Call call, std::int64_t part, std::int64_t whole) const {
  for (std::size_t i = 0; i < cut.size(); ++i) {
    if (cut[i]) call.inputs[i].shape[0] = rows / whole * part;
  }
  if (!sums) call.output.shape[0] = rows / whole * part;
  return call;
}

std::optional<RowTiling> row_split(const Op& op, const Call& call) {
  const std::optional<RowSplit> split = op.row_split != nullptr ? op.row_split(call) : std::nullopt;
  if (!split) return std::nullopt;
  if (split->cut.size() != call.inputs.size())
    throw Error("the row_split of op " + op.name + " needs one flag for each input");
  std::vector<const Shape*> shapes;
  if (!split->sums) shapes.push_back(&call.output.shape);
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (split->cut[i]) shapes.push_back(&call.inputs[i].shape);
  }
  const auto has_the_rows = [&](const Shape* shape) {
    return !shape->empty() && shape->front() == shapes[0]->front();
  };
  if (shapes.empty() || !std::ranges::all_of(shapes, has_the_rows)) return std::nullopt;
  return RowTiling{*split, shapes[0]->front()};
}

}  // namespace troupe

#include <fmt/core.h>

#include "troupe/error.h"
#include "troupe/graph.h"

namespace troupe {

Graph& Expr::graph() const {
  if (graph_ == nullptr) throw Error("an empty expression was used");
  return *graph_;
}

const TensorType& Expr::type() const { return graph().type_of(id_); }

std::int64_t Expr::size(int axis) const {
  const auto rank = std::ssize(shape());
  if (axis < -rank || axis >= rank) {
    throw Error(fmt::format("{} has no axis {}", to_string(type()), axis));
  }
  return shape()[axis < 0 ? rank + axis : axis];
}

}  // namespace troupe

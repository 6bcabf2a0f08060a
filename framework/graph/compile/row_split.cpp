#include "row_split.h"

#include <set>

#include "elementwise_math.h"

namespace troupe {
namespace {

template <class... Functions>
bool is_among(const std::string& name, math::List<Functions...> /*list*/) {
  return ((name == Functions::kName) || ...);
}

bool is_among(const std::string& name, const std::set<std::string_view>& names) {
  return names.contains(name);
}

}  // namespace

Call RowSplit::narrowed(Call call, std::int64_t part, std::int64_t whole) const {
  for (std::size_t i = 0; i < cut.size(); ++i) {
    if (cut[i]) call.inputs[i].shape[0] = rows / whole * part;
  }
  if (!sums) call.output.shape[0] = rows / whole * part;
  return call;
}

std::optional<RowSplit> row_split(const Op& op, const Call& call) {
  const std::string& name = op.name;
  const auto has = [&](const char* attribute) { return call.attributes.integer(attribute) != 0; };
  const std::vector<bool> all(call.inputs.size(), true);
  const auto keeping = [&](std::vector<bool> cut) -> std::optional<RowSplit> {
    if (call.output.shape.empty()) return std::nullopt;
    return RowSplit{call.output.shape[0], std::move(cut)};
  };
  const auto summing = [&]() -> std::optional<RowSplit> {
    if (call.inputs[0].shape.empty()) return std::nullopt;
    return RowSplit{call.inputs[0].shape[0], all, true};
  };

  if (is_among(name, {"cast", "copy", "max_pool", "max_pool_grad"})) return keeping(all);
  if (is_among(name, math::UnaryOps{}) || is_among(name, math::TwoOperandOps{}) ||
      name == "where") {
    std::vector<bool> cut;
    for (const TensorType& input : call.inputs) cut.push_back(input.shape == call.output.shape);
    std::optional<RowSplit> split = keeping(cut);
    if (split) split->in_place = true;
    return split;
  }
  if (is_among(name, {"argmax", "choose", "log_softmax", "pick", "spread"})) {
    return call.inputs[0].shape.size() > 1 ? keeping(all) : std::nullopt;
  }
  if (name == "place") return call.output.shape.size() > 1 ? keeping(all) : std::nullopt;
  if (is_among(name, {"concat", "slice", "swap_axes"})) {
    return has("axis") ? keeping(all) : std::nullopt;
  }
  if (name == "repeat") return keeping({has("axis")});
  if (name == "sum") return has("axis") ? keeping(all) : summing();
  if (is_among(name, {"dense", "conv2d", "BinaryDense", "BinaryConv2D"}))
    return keeping({true, false, false});
  if (is_among(name, {"gather", "conv2d_input_grad"})) return keeping({false, true});
  if (is_among(name, {"sum_squares", "conv2d_filter_grad"})) return summing();
  if (name != "matmul") return std::nullopt;
  if (!has("transpose_a")) return keeping({true, false});
  return has("transpose_b") ? std::nullopt : summing();
}

}  // namespace troupe

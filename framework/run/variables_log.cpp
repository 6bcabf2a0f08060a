#include "variables_log.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "json.h"

namespace troupe {
namespace {

/// The buckets are of one width, from the lowest value to the highest.
Json histogram_of(std::span<const float> values) {
  constexpr int kBuckets = 30;
  const auto [low, high] = std::ranges::minmax(values);
  std::vector<std::int64_t> counts(low < high ? kBuckets : 1);
  double sum = 0, squares = 0;
  for (const double value : values) {
    const double place = low < high ? kBuckets * (value - low) / (double{high} - low) : 0;
    ++counts[std::min(static_cast<int>(place), kBuckets - 1)];
    sum += value;
    squares += value * value;
  }
  return {{"low", low}, {"high", high}, {"sum", sum}, {"sum_squares", squares}, {"counts", counts}};
}

}  // namespace

std::string variables_line(VariableStore& store, const Progress& progress) {
  Json line{{"steps", progress.steps}, {"seconds", progress.seconds}}, histograms = Json::object();
  for (const Variable& variable : store.layout().variables()) {
    if (!variable.trainable) continue;
    std::vector<float> values(variable.type().size());
    store.read(Layout::kWeights, values, variable.offset);
    if (all_finite(values)) histograms["weights/" + variable.name] = histogram_of(values);
    store.read(Layout::kGradients, values, variable.offset);
    if (variable.is_sparse || progress.updates == 0 || !all_finite(values)) continue;
    const Json& gradient = histograms["gradients/" + variable.name] = histogram_of(values);
    line["gradient_norms/" + variable.name] = std::sqrt(gradient["sum_squares"].get<double>());
  }
  line["histograms"] = histograms;
  return json_text(line) + "\n";
}

}  // namespace troupe

#include "troupe/layers.h"

#include <algorithm>
#include <cmath>
#include "troupe/error.h"

namespace troupe {

namespace {

std::pair<Expr, Expr> dense_variables(Expr x, const std::string& name, const DenseLayer& layer) {
  Graph& graph = x.graph();
  return {
      graph.variable(name + "/weights", {x.size(-1), layer.units}, orthogonal(layer.gain), true),
      graph.variable(name + "/bias", {layer.units}, filled(0), true)};
}

}  // namespace

Expr dense_layer(Expr x, const std::string& name, const DenseLayer& layer) {
  const auto [weights, bias] = dense_variables(x, name, layer);
  if (layer.binary == Binary::nothing) return dense(x, weights, bias, layer.activation);
  return activate(binary_dense(x, weights, layer.binary == Binary::weights_and_input) + bias,
                  layer.activation);
}

Expr noisy_dense_layer(Expr x, const std::string& name, const DenseLayer& layer) {
  if (layer.binary != Binary::nothing) return dense_layer(x, name, layer);
  Graph& graph = x.graph();
  const auto [weights, bias] = dense_variables(x, name, layer);
  const auto size_of_noise = [&](const char* suffix, Expr variable) {
    const double initial = 0.5 / std::sqrt(static_cast<double>(x.size(-1)));
    return graph.variable(name + suffix, variable.shape(), filled(initial), true);
  };
  const auto signed_root_of_normal = [&](const Shape& shape) {
    const Expr normal = graph.random_normal(shape);
    return (1 - 2 * less(normal, 0)) * sqrt(abs(normal));
  };
  const Expr by_input = signed_root_of_normal({x.size(-1), 1});
  const Expr by_output = signed_root_of_normal({1, layer.units});
  const Expr weights_noise = size_of_noise("/weights_noise", weights) * matmul(by_input, by_output);
  const Expr bias_noise = size_of_noise("/bias_noise", bias) * reshape(by_output, {-1});
  return dense(x, weights + weights_noise, bias + bias_noise, layer.activation);
}

Expr conv_layer(Expr x, const std::string& name, const ConvLayer& layer) {
  Graph& graph = x.graph();
  const Shape shape{layer.size, layer.size, x.size(-1), layer.filters};
  const Expr filter = graph.variable(name + "/filter", shape, orthogonal(layer.gain), true);
  const Expr bias = graph.variable(name + "/bias", {layer.filters}, filled(0), true);
  if (layer.binary == Binary::nothing)
    return conv2d(x, filter, bias, layer.sliding, layer.activation);
  const Expr sums =
      binary_conv2d(x, filter, layer.sliding, layer.binary == Binary::weights_and_input);
  return reshape(activate(reshape(sums, {-1, layer.filters}) + bias, layer.activation),
                 sums.shape());
}

Expr layer_norm(Expr x, const std::string& name) {
  constexpr double kLeastVariance = 1e-5;
  const Expr rows = reshape(x, {x.size(0), -1});
  const Expr centred = rows - reshape(mean(rows, 1), {-1, 1});
  const Expr factor = 1 / sqrt(reshape(mean(square(centred), 1), {-1, 1}) + kLeastVariance);
  const Expr gain = x.graph().variable(name + "/gain", {x.size(-1)}, filled(1), true);
  const Expr bias = x.graph().variable(name + "/bias", {x.size(-1)}, filled(0), true);
  return reshape(reshape(centred * factor, {-1, x.size(-1)}) * gain + bias, x.shape());
}

Expr dropout(Expr x, double rate) {
  if (!(rate >= 0 && rate < 1)) throw Error("the rate of dropout must be at least 0, and below 1");
  return where(less(x.graph().random_uniform(x.shape()), rate), 0, x / (1 - rate));
}

Expr embedding_layer(Expr indices, const std::string& name, std::int64_t count,
                     std::int64_t units) {
  // Small rows soon hold more of what was learned than of chance.
  const auto uniform = [](std::span<float> values, const Shape&, Random& random) {
    std::ranges::generate(values, [&] { return static_cast<float>(random.uniform(-0.1, 0.1)); });
  };
  const Expr table = indices.graph().variable(name + "/table", {count, units}, uniform, true);
  Shape shape = indices.shape();
  shape.push_back(units);
  return reshape(gather(table, reshape(indices, {-1})), shape);
}

Expr attention_layer(Expr x, Expr present, const std::string& name, std::int64_t heads) {
  constexpr double kIgnored = -1e9;  // finite, so that an empty set gives no NaN
  const std::int64_t rows = x.size(0), entities = x.size(1), width = x.size(2);
  if (heads < 1 || width % heads != 0) throw Error("the heads of attention must divide its width");
  const std::int64_t each = width / heads;
  const auto by_head = [&](const char* part) {
    const Expr all = dense_layer(reshape(x, {-1, width}), name + part, {.units = width, .gain = 1});
    return reshape(swap_axes(reshape(all, {rows, entities, heads, each}), 1), {-1, entities, each});
  };
  const Expr queries = by_head("/query") / std::sqrt(static_cast<double>(each));
  const Expr scores = reshape(matmul(queries, by_head("/key"), false, true), {rows, -1, entities});
  const Expr weights = softmax(where(reshape(present, {rows, 1, entities}), scores, kIgnored));
  const Expr mixed = matmul(reshape(weights, {-1, entities, entities}), by_head("/value"));
  const Expr joined =
      reshape(swap_axes(reshape(mixed, {rows, heads, entities, each}), 1), {-1, width});
  return reshape(dense_layer(joined, name + "/output", {.units = width, .gain = 1}), x.shape());
}

}  // namespace troupe

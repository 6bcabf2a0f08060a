#include "troupe/layers.h"

#include <cmath>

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
  return dense(x, weights, bias, layer.activation);
}

Expr noisy_dense_layer(Expr x, const std::string& name, const DenseLayer& layer) {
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
  return conv2d(x, filter, bias, layer.sliding, layer.activation);
}

}  // namespace troupe

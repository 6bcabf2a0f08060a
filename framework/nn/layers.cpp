#include "troupe/layers.h"

namespace troupe {

Expr dense_layer(Expr x, const std::string& name, const DenseLayer& layer) {
  Graph& graph = x.graph();
  const Expr weights =
      graph.variable(name + "/weights", {x.size(-1), layer.units}, orthogonal(layer.gain), true);
  const Expr bias = graph.variable(name + "/bias", {layer.units}, filled(0), true);
  return dense(x, weights, bias, layer.activation);
}

Expr conv_layer(Expr x, const std::string& name, const ConvLayer& layer) {
  Graph& graph = x.graph();
  const Shape shape{layer.size, layer.size, x.size(-1), layer.filters};
  const Expr filter = graph.variable(name + "/filter", shape, orthogonal(layer.gain), true);
  const Expr bias = graph.variable(name + "/bias", {layer.filters}, filled(0), true);
  return conv2d(x, filter, bias, layer.sliding, layer.activation);
}

}  // namespace troupe

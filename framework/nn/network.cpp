#include "troupe/network.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "special_options.h"
#include "troupe/error.h"
#include "troupe/layers.h"

namespace troupe {
namespace {

using Layer = std::function<Expr(Expr, const std::string&)>;
constexpr Range kWidth{1, 65536};

/// Convolutions read u8 pixels themselves; this is for the layers that do not.
Expr as_real(Expr x) { return x.dtype() == DType::u8 ? cast(x, DType::f32) / 255 : x; }

Layer conv(const ConvLayer& layer) {
  return [=](Expr x, const std::string& name) { return conv_layer(x, name, layer); };
}

Layer pool(std::int64_t size, Sliding sliding) {
  return [=](Expr x, const std::string&) { return max_pool(as_real(x), size, sliding); };
}

Layer activate(const std::string& activation) {
  return [=](Expr x, const std::string&) {
    return activation == "identity" ? x : x.graph().call(activation, {as_real(x)}, {});
  };
}

/// x + conv(activation(conv(activation(x)))), as in IMPALA.
Layer residual(const std::string& activation) {
  return [=](Expr x, const std::string& name) {
    x = as_real(x);
    const std::int64_t filters = x.size(-1);
    const Expr inner = conv_layer(activate(activation)(x, name), name + "/inner",
                                  {filters, 3, {.padding = 1}, activation});
    // A small gain keeps the sum of many blocks from growing at the start.
    return x + conv_layer(inner, name + "/outer", {filters, 3, {.padding = 1}, "identity", 0.3});
  };
}

std::vector<Layer> image_layers_of(const std::string& type, const std::string& activation) {
  const auto plain = [&](std::int64_t filters, std::int64_t size, std::int64_t stride) {
    return conv({filters, size, {.stride = stride}, activation});
  };
  if (type == "small_conv") return {plain(16, 3, 1)};
  if (type == "a3c") return {plain(16, 8, 4), plain(32, 4, 2)};
  if (type == "nature") return {plain(32, 8, 4), plain(64, 4, 2), plain(64, 3, 1)};
  std::vector<Layer> layers;
  if (type == "impala") {
    for (const std::int64_t filters : {16, 32, 32}) {
      layers.insert(layers.end(), {conv({filters, 3, {.padding = 1}, "identity", 1}),
                                   pool(3, {2, 1}), residual(activation), residual(activation)});
    }
    layers.push_back(activate(activation));
  }
  return layers;
}

std::string read_activation(const Options& options, const std::string& fallback) {
  return options.choice("activation", fallback, {"tanh", "relu", "elu", "sigmoid", "identity"},
                        "the function after each layer");
}

Sliding read_sliding(const Options& options, std::int64_t stride) {
  return {options.integer("stride", stride, {1, 64}, "the distance between windows"),
          options.integer("padding", 0, {0, 63}, "the margin added on each side")};
}

/// Any registered op, on the layer's input and then on variables of its own.
Layer read_op_layer(const Options& layer) {
  const std::string op = layer.text("op", "", "the op's name; see troupe list ops");
  if (op.empty()) layer.refuse("op", "is required; it is the name of an op");
  const Attributes attributes = read_attributes(layer, "attributes", "the op's attributes");
  std::vector<std::pair<Shape, Initializer>> variables;
  for (const Options& variable :
       layer.sections("variables", "its trainable inputs, after the first")) {
    const Shape shape = variable.integers("shape", {-1}, {-1, kWidth.high},
                                          "-1 stands for the size of the input's last axis");
    if (std::ranges::count(shape, 0) > 0) variable.refuse("shape", "cannot hold a 0");
    const std::optional<double> fill = variable.optional_number(
        "fill", {}, "the first value; null is orthogonal for a matrix, and else 0");
    variables.emplace_back(shape,
                           fill || shape.size() < 2 ? filled(fill.value_or(0)) : orthogonal(1));
  }
  return [=](Expr x, const std::string& name) {
    std::vector<Expr> inputs{as_real(x)};
    for (auto [shape, initializer] : variables) {
      std::ranges::replace(shape, -1, x.size(-1));
      inputs.push_back(x.graph().variable(fmt::format("{}/input{}", name, inputs.size()), shape,
                                          initializer, true));
    }
    const Expr result = x.graph().call(op, inputs, attributes);
    if (result.shape().size() != x.shape().size() || result.size(0) != x.size(0)) {
      throw Error(
          fmt::format("as a layer, op {} must keep the rank and the rows of {}, but gives {}", op,
                      to_string(x.type()), to_string(result.type())));
    }
    return result;
  };
}

Expr lstm_layer(Expr x, const std::string& name, std::int64_t units, const Observations& seen) {
  Graph& graph = x.graph();
  // A forget bias of 1 makes the cell keep its content until it learns otherwise.
  const auto open_forget_gate = [units](std::span<float> bias, const Shape&, Random&) {
    for (std::int64_t i = 0; i < 4 * units; ++i) bias[i] = i / units == 1 ? 1 : 0;
  };
  const Expr weights =
      graph.variable(name + "/weights", {x.size(1), 4 * units}, orthogonal(1), true);
  const Expr bias = graph.variable(name + "/bias", {4 * units}, open_forget_gate, true);
  const Expr recurrent =
      graph.variable(name + "/recurrent", {units, 4 * units}, orthogonal(1), true);

  const Expr before = seen.recall(name, 2 * units);
  const Expr states = lstm(dense(x, weights, bias, "identity"), recurrent, before, seen.first);
  seen.remember(name, slice(states, 0, states.size(0) - before.size(0), before.size(0)));
  return slice(states, 1, 0, units);
}

}  // namespace

Network::Network(const Options& options, std::int64_t smallest_image_side, const MlpDefaults& mlp) {
  const char* fitting = smallest_image_side >= 32 ? "a3c" : "small_conv";
  const std::string type =
      options.choice("type", smallest_image_side > 0 ? fitting : "mlp",
                     {"mlp", "small_conv", "a3c", "nature", "impala", "layers"},
                     "the kind of body; for images the default is a3c, or small_conv under 32x32");
  const std::string activation = read_activation(options, type == "mlp" ? mlp.activation : "relu");
  image_layers_ = image_layers_of(type, activation);

  const std::map<std::string, Shape> usual_hidden{{"mlp", mlp.hidden}, {"small_conv", {128}},
                                                  {"a3c", {256}},      {"nature", {512}},
                                                  {"impala", {256}},   {"layers", {}}};
  const Shape hidden =
      options
          .only_if(type != "layers",
                   "network.type is other than layers, whose sizes are in network.layers")
          .integers("hidden", usual_hidden.at(type), kWidth, "the widths of the dense layers");
  for (const std::int64_t units : hidden) flat_layers_.emplace_back(DenseLayer{units, activation});
  read_layers(options.only_if(type == "layers", "network.type is layers"), activation,
              smallest_image_side > 0);

  const bool recurrent =
      options.choice("memory", "none", {"none", "lstm"}, "a recurrent layer on top") == "lstm";
  const std::int64_t units = options.only_if(recurrent, "network.memory is lstm")
                                 .integer("memory_units", is_convolutional() ? 256 : 64, {1, 8192},
                                          "the width of the LSTM; 256 by default for images");
  memory_units_ = recurrent ? units : 0;
}

void Network::read_layers(const Options& options, const std::string& activation, bool has_image) {
  for (const Options& layer : options.sections("layers", "image layers, then dense layers")) {
    const std::string type = layer.choice(
        "type", "", {"conv", "max_pool", "residual", "dense", "op"}, "the kind of layer");
    const bool flat = type == "dense" || (type == "op" && (!has_image || !flat_layers_.empty()));
    if (!flat && !flat_layers_.empty()) layer.refuse("type", "cannot follow a dense layer");
    if (type == "op" && !flat) {
      image_layers_.push_back(read_op_layer(layer));
    } else if (type == "op") {
      flat_layers_.emplace_back(read_op_layer(layer));
    } else if (type == "dense") {
      const std::int64_t units = layer.integer("units", 64, kWidth, "the width");
      flat_layers_.emplace_back(DenseLayer{units, read_activation(layer, activation)});
    } else if (type == "conv") {
      image_layers_.push_back(conv({layer.integer("filters", 16, kWidth, "the output channels"),
                                    layer.integer("size", 3, {1, 64}, "the side of the window"),
                                    read_sliding(layer, 1), read_activation(layer, activation)}));
    } else if (type == "max_pool") {
      const std::int64_t size = layer.integer("size", 2, {1, 64}, "the side of the window");
      image_layers_.push_back(pool(size, read_sliding(layer, size)));
    } else {
      image_layers_.push_back(residual(read_activation(layer, activation)));
    }
  }
}

Expr Network::operator()(const Observations& observations, const std::string& scope,
                         const DenseMaker& make_dense) const {
  std::vector<Expr> parts;
  bool any_image = false;
  for (const Observations::Field& field : observations.fields) {
    Expr x = field.value;
    if (field.is_image()) {
      any_image = true;
      const std::string prefix = field.name.empty() ? scope : scope + "/" + field.name;
      for (std::size_t i = 0; i < image_layers_.size(); ++i) {
        try {
          x = image_layers_[i](x, fmt::format("{}/image{}", prefix, i));
        } catch (const Error& error) {
          throw Error(
              fmt::format("image layer {} cannot take {}; small_conv suits small images ({})", i,
                          to_string(x.type()), error.what()));
        }
      }
    }
    parts.push_back(reshape(as_real(x), {x.size(0), -1}));
  }
  if (is_convolutional() && !any_image) {
    throw Error("its convolutions need an image of [height, width, channels], and there is none");
  }
  Expr x = concat(parts, 1);
  for (std::size_t i = 0; i < flat_layers_.size(); ++i) {
    const auto* dense = std::get_if<DenseLayer>(&flat_layers_[i]);
    x = dense != nullptr ? make_dense(x, fmt::format("{}/dense{}", scope, i), *dense)
                         : std::get<Layer>(flat_layers_[i])(x, fmt::format("{}/op{}", scope, i));
  }
  return memory_units_ > 0 ? lstm_layer(x, scope + "/lstm", memory_units_, observations) : x;
}

}  // namespace troupe

#include "network_layers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "special_options.h"
#include "troupe/error.h"

namespace troupe {
namespace {

using Function = NetworkLayer::Function;
constexpr Range kWidth{1, 65536};

/// Its depth is counted once all layers are known.
NetworkLayer with_weights(Function function) { return {std::move(function), "", 0}; }
NetworkLayer dense_of(const DenseLayer& layer) { return {layer, "dense", 0}; }

NetworkLayer conv(const ConvLayer& layer) { return {layer, "", 0}; }

NetworkLayer pool(std::int64_t size, Sliding sliding) {
  return {[=](Expr x, const std::string&) { return max_pool(as_real(x), size, sliding); }};
}

/// x + conv(activation(conv(activation(x)))), as in IMPALA.
NetworkLayer residual(const std::string& activation) {
  return with_weights([=](Expr x, const std::string& name) {
    x = as_real(x);
    const std::int64_t filters = x.size(-1);
    const Expr inner = conv_layer(activate(x, activation), name + "/inner",
                                  {filters, 3, {.padding = 1}, activation});
    // A small gain keeps the sum of many blocks from growing at the start.
    return x + conv_layer(inner, name + "/outer", {filters, 3, {.padding = 1}, "identity", 0.3});
  });
}

std::vector<NetworkLayer> image_layers_of(const std::string& type, const std::string& activation) {
  const auto plain = [&](std::int64_t filters, std::int64_t size, std::int64_t stride) {
    return conv({filters, size, {.stride = stride}, activation});
  };
  if (type == "small_conv") return {plain(16, 3, 1)};
  if (type == "a3c") return {plain(16, 8, 4), plain(32, 4, 2)};
  if (type == "nature") return {plain(32, 8, 4), plain(64, 4, 2), plain(64, 3, 1)};
  std::vector<NetworkLayer> layers;
  if (type == "impala") {
    for (const std::int64_t filters : {16, 32, 32}) {
      layers.insert(layers.end(), {conv({filters, 3, {.padding = 1}, "identity", 1}),
                                   pool(3, {2, 1}), residual(activation), residual(activation)});
    }
    layers.push_back({[=](Expr x, const std::string&) { return activate(x, activation); }});
  }
  return layers;
}

std::string read_activation(const Options& options, const std::string& fallback) {
  return options.choice("activation", fallback,
                        {"tanh", "relu", "elu", "gelu", "silu", "sigmoid", "identity"},
                        "the function after each layer");
}

Sliding read_sliding(const Options& options, std::int64_t stride) {
  return {options.integer("stride", stride, {1, 64}, "the distance between windows"),
          options.integer("padding", 0, {0, 63}, "the margin added on each side")};
}

/// Any registered op, on the layer's input and then on variables of its own.
Function read_op_layer(const Options& layer) {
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
        "fill", {}, "the first value; by default orthogonal for a matrix, and else 0");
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

Binary read_binary(const Options& layer, const std::string& type) {
  if (!type.starts_with("binary")) return Binary::nothing;
  return layer.flag("binary_input", false, "take only the signs of the input")
             ? Binary::weights_and_input
             : Binary::weights;
}

NetworkLayer read_layer(const Options& layer, const std::string& type,
                        const std::string& usual_activation) {
  if (type == "op") return {read_op_layer(layer)};
  if (type == "layer_norm")
    return {[](Expr x, const std::string& name) { return layer_norm(as_real(x), name); }, "norm"};
  if (type == "max_pool") {
    const std::int64_t size = layer.integer("size", 2, {1, 64}, "the side of the window");
    return pool(size, read_sliding(layer, size));
  }
  const std::string activation = read_activation(layer, usual_activation);
  if (type == "residual") return residual(activation);
  if (type.ends_with("dense")) {
    return dense_of({.units = layer.integer("units", 64, kWidth, "the width"),
                     .activation = activation,
                     .binary = read_binary(layer, type)});
  }
  return conv({.filters = layer.integer("filters", 16, kWidth, "the output channels"),
               .size = layer.integer("size", 3, {1, 64}, "the side of the window"),
               .sliding = read_sliding(layer, 1),
               .activation = activation,
               .binary = read_binary(layer, type)});
}

void read_layer_list(const Options& options, const std::string& activation, bool has_image,
                     NetworkLayers& layers) {
  for (const Options& layer : options.sections("layers", "image layers, then dense layers")) {
    const std::string type = layer.choice("type", "",
                                          {"conv", "binary_conv", "max_pool", "residual", "dense",
                                           "binary_dense", "layer_norm", "op"},
                                          "the kind of layer");
    const bool of_either_kind = type == "op" || type == "layer_norm";
    const bool flat =
        type.ends_with("dense") || (of_either_kind && (!has_image || !layers.flat.empty()));
    if (!flat && !layers.flat.empty()) layer.refuse("type", "cannot follow a dense layer");
    (flat ? layers.flat : layers.image).push_back(read_layer(layer, type, activation));
  }
}

}  // namespace

NetworkLayers::NetworkLayers(const Options& options, std::int64_t smallest_image_side,
                             const Network::MlpDefaults& mlp) {
  const char* fitting = smallest_image_side >= 32 ? "a3c" : "small_conv";
  const std::string type =
      options.choice("type", smallest_image_side > 0 ? fitting : "mlp",
                     {"mlp", "small_conv", "a3c", "nature", "impala", "layers"},
                     "the kind of body; for images the default is a3c, or small_conv under 32x32");
  const std::string activation = read_activation(options, type == "mlp" ? mlp.activation : "relu");
  const auto dense_layers = [&](const Shape& widths) {
    std::vector<NetworkLayer> layers;
    for (const std::int64_t units : widths) layers.push_back(dense_of({units, activation}));
    return layers;
  };
  image = image_layers_of(type, activation);

  const std::map<std::string, Shape> usual_hidden{{"mlp", mlp.hidden}, {"small_conv", {128}},
                                                  {"a3c", {256}},      {"nature", {512}},
                                                  {"impala", {256}},   {"layers", {}}};
  flat = dense_layers(
      options
          .only_if(type != "layers",
                   "network.type is other than layers, whose sizes are in network.layers")
          .integers("hidden", usual_hidden.at(type), kWidth, "the widths of the dense layers"));
  read_layer_list(options.only_if(type == "layers", "network.type is layers"), activation,
                  smallest_image_side > 0, *this);
  siamese = dense_layers(options.integers(
      "siamese", {}, kWidth,
      "the widths of dense layers that fields of one shape share, before they are joined"));
  for (std::vector<NetworkLayer>* layers : {&image, &siamese, &flat}) {
    for (NetworkLayer& layer : *layers) {
      if (layer.depth) layer.depth = depth++;
    }
  }

  normalizes = options.flag("layer_norm", mlp.layer_norm,
                            "standardise the sums of each dense layer and convolution");
  embedding_units =
      options.integer("embedding_units", 16, {1, 4096},
                      "the width of the learned vector for each value of an embedded field");
  attention_units =
      options.integer("attention_units", 32, {1, 4096}, "the width of each entity of a set");
  attention_heads =
      options.integer("attention_heads", 2, {0, 64},
                      "the heads of attention among a set's entities; with 0 they are only pooled");
  if (attention_heads > 0 && attention_units % attention_heads != 0)
    options.refuse("attention_heads", "must divide network.attention_units");

  memory = options.choice("memory", "none", {"none", "lstm", "gru", "min_gru"},
                          "a recurrent layer on top");
  if (memory == "none") memory.clear();
  memory_units = options.only_if(!memory.empty(), "network.memory is given")
                     .integer("memory_units", image.empty() ? 64 : 256, {1, 8192},
                              "its width; 256 by default for images");

  branch_by =
      options.text("branch_by", "",
                   "a Discrete field, each of whose values has last layers and heads of its own");
  branch = dense_layers(
      options.only_if(!branch_by.empty(), "network.branch_by is given")
          .integers("branch_hidden", {}, kWidth, "the widths of each branch's dense layers"));
  for (NetworkLayer& layer : branch) layer.depth.reset();
}

}  // namespace troupe

#include "troupe/network.h"

#include <fmt/core.h>

#include <algorithm>

#include <utility>
#include "network_layers.h"
#include "text.h"
#include "troupe/error.h"

namespace troupe {
namespace {

using ObservedField = Observations::Field;
constexpr std::int64_t kMostBranches = 64;

/// One way through the network, for one batch.
struct NetworkPass {
  Expr features() const {
    const ObservedField* selector = find_selector();
    std::vector<Expr> parts;
    for (const ObservedField& field : seen.fields) {
      if (&field != selector && !field.present) parts.push_back(embed(field));
    }
    const Expr context = parts.empty() ? Expr() : concat(parts, 1);
    for (const ObservedField& field : seen.fields) {
      if (field.present) parts.push_back(summarize_set(field, context));
    }
    Expr x = through(layers.flat, concat(parts, 1), scope);
    if (!layers.memory.empty()) {
      const auto layer = layers.memory == "lstm"  ? lstm_layer
                         : layers.memory == "gru" ? gru_layer
                                                  : min_gru_layer;
      x = layer(x, routing.prefix + scope + "/" + layers.memory, layers.memory_units, seen);
    }
    return selector == nullptr ? x : branched(x, *selector);
  }

  void require_fitting_fields() const {
    if (!layers.image.empty() && std::ranges::none_of(seen.fields, &ObservedField::is_image)) {
      throw Error("its convolutions need an image of [height, width, channels], and there is none");
    }
    if (!layers.siamese.empty() && std::ranges::none_of(seen.fields, [&](const auto& field) {
          return first_twin(field) != nullptr;
        })) {
      throw Error("network.siamese needs two fields of the same shape, such as a view and a goal");
    }
  }

  const ObservedField* find_selector() const {
    if (layers.branch_by.empty()) return nullptr;
    const auto field = std::ranges::find(seen.fields, layers.branch_by, &ObservedField::name);
    if (field == seen.fields.end() || field->choices == 0 || field->choices > kMostBranches ||
        seen.fields.size() == 1) {
      throw Error(
          fmt::format("network.branch_by must name a Discrete field of up to {} values beside "
                      "other fields, and \"{}\" is none",
                      kMostBranches, layers.branch_by));
    }
    return &*field;
  }

  /// The first of the fields that share their layers with this one; null if it shares none.
  const ObservedField* first_twin(const ObservedField& field) const {
    const auto is_alike = [&](const ObservedField& other) {
      return other.choices == 0 && field.choices == 0 && other.value.type() == field.value.type();
    };
    if (layers.siamese.empty() || std::ranges::count_if(seen.fields, is_alike) < 2) return nullptr;
    return &*std::ranges::find_if(seen.fields, is_alike);
  }

  Expr embed(const ObservedField& field) const {
    const ObservedField* twin = first_twin(field);
    const std::string own = twin != nullptr      ? scope + "/siamese/" + twin->name
                            : field.name.empty() ? scope
                                                 : scope + "/" + field.name;
    Expr x = field.indices ? embedding_layer(field.indices, routing.prefix + own + "/embedding",
                                             field.vocabulary, layers.embedding_units)
                           : field.value;
    for (std::size_t i = 0; field.is_image() && i < layers.image.size(); ++i) {
      try {
        x = apply(layers.image[i], x, fmt::format("{}/image{}", own, i));
      } catch (const Error& error) {
        throw Error(fmt::format("image layer {} cannot take {}{} ({})", i, to_string(x.type()),
                                std::string_view(error.what()).starts_with("op ")
                                    ? "; small_conv suits small images"
                                    : "",
                                error.what()));
      }
    }
    x = reshape(as_real(x), {x.size(0), -1});
    return twin != nullptr ? through(layers.siamese, x, own) : x;
  }

  /// Each entity is encoded together with the `context`, if there is one, and attends to the
  /// others. Gives their mean and their maximum, and the share of the places that they fill.
  Expr summarize_set(const ObservedField& field, Expr context) const {
    const std::string own =
        routing.prefix + scope + "/" + (field.name.empty() ? "set" : field.name);
    const std::int64_t rows = field.value.size(0), units = layers.attention_units;
    const Shape shape{rows, field.value.size(1), units};
    const Expr present = reshape(field.present, {rows, -1, 1});
    const auto each = [&](Expr x, const char* name, const char* activation) {
      return reshape(dense_layer(reshape(x, {-1, x.size(-1)}), own + name, {units, activation}),
                     shape);
    };
    Expr x = each(where(present, field.value, 0), "/entity", "identity");
    if (context)
      x = x + reshape(dense_layer(context, own + "/context", {.units = units, .gain = 1}),
                      {rows, 1, units});
    x = relu(x);
    if (layers.attention_heads > 0)
      x = x + attention_layer(x, field.present, own + "/attention", layers.attention_heads);
    x = each(x, "/mix", "relu") * present;
    const Expr count = sum(present, 1);
    return concat({sum(x, 1) / maximum(count, 1), max(x, 1), count / static_cast<double>(shape[1])},
                  1);
  }

  /// All branches side by side, with zeros in all but the chosen one, and then the choice itself. A
  /// dense layer on that has weights and a bias of its own for each branch.
  Expr branched(Expr x, const ObservedField& selector) const {
    const std::int64_t count = selector.choices;
    const Expr choice = slice(selector.value, 1, selector.value.size(1) - count, count);
    std::vector<Expr> parts;
    for (std::int64_t i = 0; i < count; ++i) {
      const Expr own = through(layers.branch, x, fmt::format("{}/branch{}", scope, i));
      parts.push_back(own * slice(choice, 1, i, 1));
    }
    parts.push_back(choice);
    return concat(parts, 1);
  }

  Expr through(const std::vector<NetworkLayer>& flat, Expr x, const std::string& within) const {
    for (std::size_t i = 0; i < flat.size(); ++i) {
      x = apply(flat[i], x, fmt::format("{}/{}{}", within, flat[i].stem, i));
    }
    return x;
  }

  Expr apply(const NetworkLayer& layer, Expr x, const std::string& name) const {
    const auto copy = [&](const std::string& prefix) {
      if (const auto* dense = std::get_if<DenseLayer>(&layer.form))
        return weighted(make_dense, x, prefix + name, *dense);
      if (const auto* conv = std::get_if<ConvLayer>(&layer.form))
        return weighted(conv_layer, x, prefix + name, *conv);
      return std::get<NetworkLayer::Function>(layer.form)(x, prefix + name);
    };
    return layer.depth && routing.combine ? routing.combine(*layer.depth, x, copy)
                                          : copy(routing.prefix);
  }

  template <class Maker, class Layer>
  Expr weighted(const Maker& make, Expr x, const std::string& name, Layer layer) const {
    if (!layers.normalizes) return make(x, name, layer);
    const std::string activation = std::exchange(layer.activation, "identity");
    return activate(layer_norm(make(x, name, layer), name + "/norm"), activation);
  }

  const NetworkLayers& layers;
  const Network::Routing& routing;
  const Observations& seen;
  const std::string& scope;
  const Network::DenseMaker& make_dense;
};

}  // namespace

Network::Network(const Options& options, std::int64_t smallest_image_side, const MlpDefaults& mlp)
    : layers_(std::make_shared<NetworkLayers>(options, smallest_image_side, mlp)) {}

Expr Network::operator()(const Observations& observations, const std::string& scope,
                         const DenseMaker& make_dense) const {
  const NetworkPass pass{*layers_, routing_, observations, scope, make_dense};
  pass.require_fitting_fields();
  return pass.features();
}

bool Network::is_convolutional() const { return !layers_->image.empty(); }
bool Network::has_memory() const { return !layers_->memory.empty(); }
std::int64_t Network::depth() const { return layers_->depth; }

Network Network::routed(Routing routing) const {
  Network network = *this;
  network.routing_ = std::move(routing);
  return network;
}

}  // namespace troupe

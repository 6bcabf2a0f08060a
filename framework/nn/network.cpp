#include "troupe/network.h"

#include <fmt/core.h>

#include <algorithm>

#include "network_layers.h"
#include "text.h"
#include "troupe/error.h"

namespace troupe {
namespace {

using ObservedField = Observations::Field;
constexpr std::int64_t kMostBranches = 64;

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

/// One way through the network, for one batch.
struct NetworkPass {
  Expr features() const {
    const ObservedField* selector = find_selector();
    std::vector<Expr> parts;
    for (const ObservedField& field : seen.fields) {
      if (&field != selector) parts.push_back(embed(field));
    }
    Expr x = through(layers.flat, concat(parts, 1), scope);
    if (layers.memory_units > 0)
      x = lstm_layer(x, routing.prefix + scope + "/lstm", layers.memory_units, seen);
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
    Expr x = field.value;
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
      const auto* dense = std::get_if<DenseLayer>(&layer.form);
      return dense != nullptr ? make_dense(x, prefix + name, *dense)
                              : std::get<NetworkLayer::Function>(layer.form)(x, prefix + name);
    };
    return layer.depth && routing.combine ? routing.combine(*layer.depth, x, copy)
                                          : copy(routing.prefix);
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
std::int64_t Network::depth() const { return layers_->depth; }

Network Network::routed(Routing routing) const {
  Network network = *this;
  network.routing_ = std::move(routing);
  return network;
}

}  // namespace troupe

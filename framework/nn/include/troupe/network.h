#pragma once

#include <functional>
#include <memory>
#include <string>

#include "troupe/layers.h"
#include "troupe/observations.h"
#include "troupe/options.h"

namespace troupe {

struct NetworkLayers;

/// The body that the config's "network" section describes: it turns observations into features,
/// to which an agent adds its heads. Each image passes through the image layers, and each set
/// through attention; the results and the other fields are then joined, and pass through the dense
/// layers, the memory and the branches.
class Network {
 public:
  /// An agent's defaults for the network type "mlp".
  struct MlpDefaults {
    Shape hidden;
    std::string activation;
    bool layer_norm = false;  ///< This one holds for every type.
  };
  using DenseMaker = std::function<Expr(Expr x, const std::string& name, const DenseLayer& layer)>;

  /// Lets an agent replace each layer with a combination of copies of it, as PathNet does.
  struct Routing {
    /// Builds the layer on its input, with `prefix` before the names of its variables.
    using Copy = std::function<Expr(const std::string& prefix)>;

    /// It replaces each convolution, residual block and dense layer before the branches.
    std::function<Expr(std::int64_t depth, Expr input, const Copy& copy)> combine;
    std::string prefix;  ///< Goes before the names of all other variables.
  };

  /// `smallest_image_side` picks the default type; 0 means that there is no image.
  Network(const Options& options, std::int64_t smallest_image_side,
          const MlpDefaults& mlp = {{64, 64}, "tanh", false});

  /// Gives f32 [rows, features]. The variables are named "`scope`/...".
  Expr operator()(const Observations& observations, const std::string& scope,
                  const DenseMaker& make_dense = dense_layer) const;

  bool is_convolutional() const;
  bool has_memory() const;
  /// The number of layers that `Routing::combine` replaces.
  std::int64_t depth() const;
  Network routed(Routing routing) const;

 private:
  std::shared_ptr<const NetworkLayers> layers_;
  Routing routing_;
};

}  // namespace troupe

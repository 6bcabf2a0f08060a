#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "troupe/layers.h"
#include "troupe/observations.h"
#include "troupe/options.h"

namespace troupe {

/// The body that the config's "network" section describes: it turns observations into features,
/// to which an agent adds its heads. Each image passes through the image layers; the results and
/// the other fields are then joined, and pass through the dense layers and the memory.
class Network {
 public:
  /// What an agent prefers for the type "mlp".
  struct MlpDefaults {
    Shape hidden;
    std::string activation;
  };
  using DenseMaker = std::function<Expr(Expr x, const std::string& name, const DenseLayer& layer)>;

  /// `smallest_image_side` picks the default type; 0 means that there is no image.
  Network(const Options& options, std::int64_t smallest_image_side,
          const MlpDefaults& mlp = {{64, 64}, "tanh"});

  /// Gives f32 [rows, features]. The variables are named "`scope`/...".
  Expr operator()(const Observations& observations, const std::string& scope,
                  const DenseMaker& make_dense = dense_layer) const;

  bool is_convolutional() const { return !image_layers_.empty(); }

 private:
  using Layer = std::function<Expr(Expr x, const std::string& name)>;

  void read_layers(const Options& options, const std::string& activation, bool has_image);

  std::vector<Layer> image_layers_;
  std::vector<std::variant<DenseLayer, Layer>> flat_layers_;
  std::int64_t memory_units_ = 0;
};

}  // namespace troupe

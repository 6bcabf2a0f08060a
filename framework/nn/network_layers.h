// The layers that the config's "network" section describes.
#pragma once

#include <optional>
#include <variant>

#include "troupe/network.h"

namespace troupe {

struct NetworkLayer {
  using Function = std::function<Expr(Expr x, const std::string& name)>;

  std::variant<DenseLayer, ConvLayer, Function> form;
  const char* stem = "op";  ///< The start of its name, if it is a flat layer.
  /// Set for convolutions, residual blocks and dense layers: how many of those come before it.
  std::optional<std::int64_t> depth;
};

struct NetworkLayers {
  NetworkLayers(const Options& options, std::int64_t smallest_image_side,
                const Network::MlpDefaults& mlp);

  // In the order in which they are applied.
  std::vector<NetworkLayer> image, siamese, flat;
  std::string memory;  ///< Empty if there is none.
  std::int64_t memory_units = 0;
  std::string branch_by;
  std::vector<NetworkLayer> branch;

  std::int64_t embedding_units, attention_units, attention_heads;
  bool normalizes;  ///< Whether a layer norm comes before the activation of each layer.
  std::int64_t depth = 0;
};

/// Convolutions read u8 pixels themselves; this is for the layers that do not.
inline Expr as_real(Expr x) { return x.dtype() == DType::u8 ? cast(x, DType::f32) / 255 : x; }

}  // namespace troupe

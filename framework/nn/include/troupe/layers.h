// Layers: ops together with their variables. The same name gives the same weights.
#pragma once

#include <numbers>
#include <string>

#include "troupe/observations.h"
#include "troupe/ops.h"

namespace troupe {

Initializer filled(double value);
/// Orthonormal rows or columns times `gain`, with the last axis as the columns. A matrix too large
/// to factorise quickly, from about 1000 x 1000, gets normal values of the same variance.
/// The config's "network.initializer" can put another in its place.
Initializer orthogonal(double gain);

/// Which operands of a layer are reduced to their signs; see `binary_conv2d`.
enum class Binary : std::uint8_t { nothing, weights, weights_and_input };

struct DenseLayer {
  std::int64_t units;
  std::string activation = "identity";
  double gain = std::numbers::sqrt2;  ///< Scales the orthogonal weights. Biases start at 0.
  Binary binary = Binary::nothing;
};
/// For x [rows, features], with the variables `name`/weights and `name`/bias.
Expr dense_layer(Expr x, const std::string& name, const DenseLayer& layer);

/// A dense layer with learned noise on every weight, factorised by input and output and drawn anew
/// in each run of the graph (Fortunato et al. 2018). The noise's scale is in `name`/weights_noise
/// and `name`/bias_noise. A binary layer gets no noise.
Expr noisy_dense_layer(Expr x, const std::string& name, const DenseLayer& layer);

struct ConvLayer {
  std::int64_t filters;
  std::int64_t size;
  Sliding sliding;
  std::string activation = "identity";
  double gain = std::numbers::sqrt2;
  Binary binary = Binary::nothing;
};
/// For x [rows, height, width, channels], with the variables `name`/filter and `name`/bias.
Expr conv_layer(Expr x, const std::string& name, const ConvLayer& layer);

/// Standardises all the values of each row together. Each place along the last axis then has a
/// factor, `name`/gain, and an offset, `name`/bias.
Expr layer_norm(Expr x, const std::string& name);

/// Zeroes each value with the chance `rate`, and scales the others up to keep the mean.
Expr dropout(Expr x, double rate);

/// A learned vector for each of the i32 `indices`, which are below `count`, along a new last axis.
/// They are the rows of `name`/table. Above 1,000 rows, an update changes only those that it used.
Expr embedding_layer(Expr indices, const std::string& name, std::int64_t count, std::int64_t units);

/// Multi-head attention among the entities of each row of x, [rows, entities, features]. Nothing
/// attends to those whose `present`, [rows, entities], is 0. The result has the shape of x.
Expr attention_layer(Expr x, Expr present, const std::string& name, std::int64_t heads);

// Recurrent layers, for x [rows, features] of these observations. Each gives [rows, units].
Expr lstm_layer(Expr x, const std::string& name, std::int64_t units, const Observations& seen);
Expr gru_layer(Expr x, const std::string& name, std::int64_t units, const Observations& seen);
/// Its gates see only the input (Feng et al. 2024), so one product serves all steps. A third gate
/// mixes the input back into the result.
Expr min_gru_layer(Expr x, const std::string& name, std::int64_t units, const Observations& seen);

}  // namespace troupe

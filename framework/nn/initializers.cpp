#include "initializers.h"

#include <Eigen/QR>
#include <algorithm>

#include "change_rules.h"
#include "troupe/layers.h"

namespace troupe {
namespace {

/// In multiplications; about a second. The Nature net's 3136 x 512 is within it.
constexpr double kLongestFactorization = 1e9;

struct Orthogonal {
  void operator()(std::span<float> values, const Shape& shape, Random& random) const {
    const Eigen::Index columns = shape.empty() ? 1 : shape.back();
    const Eigen::Index rows = std::ssize(values) / columns;
    const auto shorter = static_cast<double>(std::min(rows, columns));
    const auto longer = static_cast<double>(std::max(rows, columns));
    if (longer * shorter * shorter > kLongestFactorization) {
      for (float& value : values)
        value = static_cast<float>(gain / std::sqrt(longer) * random.normal());
      return;
    }
    Eigen::MatrixXf tall(std::max(rows, columns), std::min(rows, columns));
    std::generate_n(tall.data(), tall.size(), [&] { return static_cast<float>(random.normal()); });

    const Eigen::HouseholderQR<Eigen::MatrixXf> qr(tall);
    tall.setIdentity();
    tall.applyOnTheLeft(qr.householderQ());
    for (Eigen::Index j = 0; j < tall.cols(); ++j) {
      // Taking the signs of R's diagonal makes every orthogonal matrix equally likely.
      const auto scale = static_cast<float>(qr.matrixQR()(j, j) < 0 ? -gain : gain);
      for (Eigen::Index i = 0; i < tall.rows(); ++i) {
        values[rows >= columns ? i * columns + j : j * columns + i] = scale * tall(i, j);
      }
    }
  }

  double gain;
};

}  // namespace

Initializer filled(double value) {
  return [value](std::span<float> values, const Shape&, Random&) {
    std::ranges::fill(values, static_cast<float>(value));
  };
}

Initializer orthogonal(double gain) { return Orthogonal{gain}; }

std::string read_initializer(const Options& network) {
  return on_change(network, change::kOnlyFirstValue)
      .choice("initializer", "orthogonal", {"orthogonal", "normal", "uniform"},
              "the first weights; normal is He's, and uniform is PyTorch's default");
}

void use_initializer(const std::string& name, Layout& layout) {
  for (const Variable& variable : layout.variables()) {
    const auto* usual = variable.initializer.target<Orthogonal>();
    if (usual == nullptr || name == "orthogonal") continue;
    layout.holder_of(variable.offset).initializer =
        [gain = usual->gain, is_normal = name == "normal"](std::span<float> values,
                                                           const Shape& shape, Random& random) {
          const std::int64_t fan_in = std::ssize(values) / (shape.empty() ? 1 : shape.back());
          for (float& value : values)
            value = static_cast<float>(
                (is_normal ? gain * random.normal() : random.uniform(-1, 1)) / std::sqrt(fan_in));
        };
  }
}

}  // namespace troupe

#include "moments.h"

#include <algorithm>
#include <cmath>

namespace troupe {

void Moments::measure(const HostTensor& tensor, std::int64_t rows) {
  const std::size_t width = tensor.type.size() / tensor.type.shape[0];
  count = static_cast<double>(rows);
  mean.assign(width, 0);
  squares.assign(width, 0);
  with_type(tensor.type.dtype, [&]<class T>(T) {
    const auto for_each_value = [&](auto visit) {
      const T* value = tensor.as<T>().data();
      for (std::int64_t row = 0; row < rows; ++row) {
        for (std::size_t i = 0; i < width; ++i) visit(i, static_cast<double>(*value++));
      }
    };
    for_each_value([&](std::size_t i, double x) { mean[i] += x; });
    for (double& total : mean) total /= count;
    for_each_value([&](std::size_t i, double x) { squares[i] += (x - mean[i]) * (x - mean[i]); });
  });
}

void Moments::merge(const Moments& other) {
  if (other.count == 0) return;
  const double share = other.count / (count + other.count);
  for (std::size_t i = 0; i < mean.size(); ++i) {
    const double gap = other.mean[i] - mean[i];
    mean[i] += gap * share;
    squares[i] += other.squares[i] + gap * gap * count * share;
  }
  count += other.count;
}

double Moments::deviation(std::size_t element) const {
  return count == 0 ? 1 : std::sqrt(squares[element] / count + 1e-8);
}

HostTensor Moments::to_tensor() const {
  std::vector<double> values(mean.size(), count);
  values.insert(values.end(), mean.begin(), mean.end());
  values.insert(values.end(), squares.begin(), squares.end());
  return HostTensor::from_values({DType::f64, {3, std::ssize(mean)}}, values);
}

Moments Moments::from_tensor(const HostTensor& tensor) {
  const std::span<const double> values = tensor.as<double>();
  const std::size_t width = values.size() / 3;
  Moments moments(width);
  moments.count = values[0];
  std::ranges::copy(values.subspan(width, width), moments.mean.begin());
  std::ranges::copy(values.subspan(2 * width, width), moments.squares.begin());
  return moments;
}

}  // namespace troupe

#include "moments.h"

#include <algorithm>
#include <array>

namespace troupe {
namespace {

template <class T>
void measure_rows(const T* values, std::int64_t rows, Moments& moments) {
  const std::size_t width = moments.mean.size();
  for (std::int64_t row = 1; row < rows; ++row) {
    const T* value = values + row * width;
    for (std::size_t i = 0; i < width; ++i) {
      const auto x = static_cast<double>(value[i]);
      const double distance = x - static_cast<double>(values[i]);
      moments.mean[i] += distance;
      moments.squares[i] += distance * distance;
      moments.low[i] = std::min(moments.low[i], x);
      moments.high[i] = std::max(moments.high[i], x);
    }
  }
}

/// Measures `kSize` columns from `begin` as integers. With a constant size the loop is vectorised.
template <std::size_t kSize>
void measure_bytes(const std::uint8_t* values, std::int64_t rows, std::size_t begin,
                   Moments& moments) {
  using Bytes = std::array<std::uint8_t, kSize>;
  constexpr std::int64_t kMostRows = 1 << 15;  // whose squares fit into 32 bits
  const auto row_at = [&](std::int64_t row) {
    Bytes bytes;
    std::copy_n(values + row * moments.mean.size() + begin, kSize, bytes.begin());
    return bytes;
  };
  const Bytes first = row_at(0);
  for (std::int64_t row = 1; row < rows;) {
    std::array<std::int32_t, kSize> sums{}, squares{};
    Bytes low = first, high = first;
    for (const std::int64_t end = std::min(rows, row + kMostRows); row < end; ++row) {
      const Bytes value = row_at(row);
      if (value == first) continue;  // as a background is
      for (std::size_t i = 0; i < kSize; ++i) {
        const auto distance = static_cast<std::int16_t>(value[i] - first[i]);
        sums[i] += distance;
        squares[i] += distance * distance;
        low[i] = std::min(low[i], value[i]);
        high[i] = std::max(high[i], value[i]);
      }
    }
    for (std::size_t i = 0; i < kSize; ++i) {
      moments.mean[begin + i] += sums[i];
      moments.squares[begin + i] += squares[i];
      moments.low[begin + i] = std::min<double>(moments.low[begin + i], low[i]);
      moments.high[begin + i] = std::max<double>(moments.high[begin + i], high[i]);
    }
  }
}

/// Images are large, so they are taken a block of pixels at a time.
void measure_rows(const std::uint8_t* values, std::int64_t rows, Moments& moments) {
  constexpr std::size_t kBlock = 128;
  const std::size_t width = moments.mean.size();
  std::size_t begin = 0;
  for (; begin + kBlock <= width; begin += kBlock)
    measure_bytes<kBlock>(values, rows, begin, moments);
  for (; begin < width; ++begin) measure_bytes<1>(values, rows, begin, moments);
}

}  // namespace

void Moments::measure(const HostTensor& tensor, std::int64_t rows) {
  const std::size_t width = tensor.type.size() / tensor.type.shape[0];
  count = static_cast<double>(rows);
  mean.assign(width, 0);
  squares.assign(width, 0);
  with_type(tensor.type.dtype, [&]<class T>(T) {
    const T* first = tensor.as<T>().data();
    low.assign(first, first + width);
    high = low;
    measure_rows(first, rows, *this);
    for (std::size_t i = 0; i < width; ++i)
      set(i, at(i).from_distances_to(static_cast<double>(first[i])));
  });
}

void Moments::set(std::size_t i, const math::Moment& moment) {
  mean[i] = moment.mean;
  squares[i] = moment.squares;
  low[i] = moment.low;
  high[i] = moment.high;
}

void Moments::merge(const Moments& other) {
  if (other.count == 0) return;
  if (count == 0) {
    *this = other;
    return;
  }
  for (std::size_t i = 0; i < mean.size(); ++i) set(i, at(i).merged(other.at(i)));
  count += other.count;
}

}  // namespace troupe

// Each pass is a matrix product with one factor made of patches, which lanes gather straight from
// the images, four channels at a time.
#include <algorithm>
#include <numeric>

#include "cuda/divisor.h"
#include "cuda/narrow_convolution.h"
#include "cuda/warp_tile.cuh"
#include "elementwise_math.h"

namespace troupe::cuda {
namespace {

using Pass = Convolution::Pass;
using Arguments = NarrowConvolution::Arguments;

constexpr int kGatherWarps = 4;
constexpr int kFilterWarps = 8;

/// A pixel of the images, with the offset of its first channel; or the way from one to another.
struct Spot {
  int y, x, offset;
};

/// Images as a matrix with a row for each position of a window and a column for each element in it.
struct Patches {
  static constexpr int kFarOutside = 1 << 28;

  __device__ Spot corner(int row, int shift_y = 0, int shift_x = 0) const {
    const auto [line, column] = across.split(row);
    const auto [image, down_by] = down.split(line);
    const int y = down_by * stride_y + origin + shift_y;
    const int x = column * stride_x + origin + shift_x;
    if (row >= rows) return {kFarOutside, 0, 0};
    return {y, x, ((image * height + y) * width + x) * channels.value()};
  }

  /// From a corner to an element; gives the element's channel too.
  __device__ Spot reach(int element, int& channel) const {
    const auto [tap, within] = channels.split(element);
    const auto [y, x] = taps.split(tap);
    channel = within;
    return {element < depth ? y : kFarOutside, x, (y * width + x) * channels.value() + within};
  }

  /// Zeros outside the image. A u8 pixel keeps its value from 0 to 255.
  template <class Pixel>
  __device__ Pack<float, 4> four_at(const Pixel* images, Spot from, Spot way) const {
    const bool inside = static_cast<unsigned>(from.y + way.y) < static_cast<unsigned>(height) &&
                        static_cast<unsigned>(from.x + way.x) < static_cast<unsigned>(width);
    Pack<float, 4> values{};
    if constexpr (std::is_same_v<Pixel, float>) {
      if (inside) values = load<4>(images + (from.offset + way.offset));
    } else {
      const unsigned bytes =
          inside ? *reinterpret_cast<const unsigned*>(images + (from.offset + way.offset)) : 0;
      // As the low bits of 2^23, since conversions run at a quarter of the rate of additions.
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        values.at[i] = __uint_as_float(__byte_perm(bytes, 0x4b000000, 0x7440 + i)) - 0x1p23F;
      }
    }
    return values;
  }

  int rows, depth;
  Divisor down, across;  ///< The positions of the window in an image.
  Divisor taps;          ///< The width of the window.
  Divisor channels;
  int height, width, stride_y, stride_x, origin;
};

struct Job {
  Arguments arguments;
  Patches patches;
  int columns;
  /// Forward and for the input: 1, or `kGatherWarps` if a block's warps share the terms of one
  /// tile. For the filter: the rows of patches in a slice.
  int share;
  /// Of the convolution, for the input's gradient.
  int size, stride, padding, height, width;
};

template <class Pixel>
constexpr bool kIsByte = std::is_same_v<Pixel, std::uint8_t>;

template <class Pixel>
__device__ Pack<float, 4> rescaled(Pack<float, 4> values) {
  for (float& value : values.at) value *= kIsByte<Pixel> ? 1.0F / 255 : 1.0F;
  return values;
}

/// The product of the patches and the matrix that `load_terms(b, first term, reach, channel)` gives
/// a lane four terms of. Calls `finish(row, column, four results)`.
template <class Pixel, int kTiles, Precision kPrecision, class LoadTerms, class Finish>
__device__ void multiply_patches(const Job& job, const Pixel* images, int shift_y, int shift_x,
                                 LoadTerms load_terms, Finish finish) {
  using Tile = WarpTile<kTiles, kPrecision, kIsByte<Pixel>>;
  const int warp = static_cast<int>(threadIdx.x / kWarp);
  const int g = static_cast<int>(threadIdx.x % kWarp / 4);
  const int t = static_cast<int>(threadIdx.x % 4);
  const bool shared = job.share > 1;
  const int first_row = (shared ? blockIdx.x : blockIdx.x * kGatherWarps + warp) * Tile::kRows + g;
  const int first_column = static_cast<int>(blockIdx.y) * Tile::kColumns;
  Spot corners[4];
#pragma unroll
  for (int r = 0; r < 4; ++r) corners[r] = job.patches.corner(first_row + 8 * r, shift_y, shift_x);

  Tile tile;
  for (int first = shared ? warp * Tile::kTerms : 0; first < job.patches.depth;
       first += job.share * Tile::kTerms) {
    int channel = 0;
    const Spot way = job.patches.reach(first + 4 * t, channel);
    float a[4][4];
    float b[4][kTiles] = {};
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      const Pack<float, 4> values = job.patches.four_at(images, corners[r], way);
#pragma unroll
      for (int k = 0; k < 4; ++k) a[r][k] = values.at[k];
    }
    if (first + 4 * t < job.patches.depth) {
      load_terms(b, first + 4 * t, way, channel, first_column + g * kTiles);
    }
    tile.add(a, b);
  }
  if (shared) tile.template add_other_warps<kGatherWarps>();
  if (shared && warp > 0) return;
#pragma unroll
  for (int r = 0; r < 4; ++r) {
#pragma unroll
    for (int run = 0; run < Tile::kRuns; ++run) {
      if (first_row + 8 * r >= job.patches.rows) continue;
      finish(first_row + 8 * r, first_column + 2 * kTiles * t + 4 * run,
             rescaled<Pixel>(tile.result(r, run)));
    }
  }
}

template <int kTiles>
__device__ void load_row(float (&to)[kTiles], const float* from) {
  const Pack<float, kTiles> values = load<kTiles>(from);
#pragma unroll
  for (int n = 0; n < kTiles; ++n) to[n] = values.at[n];
}

template <class Pixel, int kTiles, Precision kPrecision>
__global__ void __launch_bounds__(kGatherWarps* kWarp) convolve(const __grid_constant__ Job job) {
  const Arguments& given = job.arguments;
  const auto load_terms = [&](float(&b)[4][kTiles], int term, Spot, int, int column) {
#pragma unroll
    for (int k = 0; k < 4; ++k) load_row(b[k], given.second + ((term + k) * job.columns + column));
  };
  const auto finish = [&](int row, int column, Pack<float, 4> values) {
    const Pack<float, 4> bias = load<4>(given.bias + column);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      values.at[i] += bias.at[i];
      if (given.relu) values.at[i] = math::Relu{}(values.at[i]);
    }
    store(given.to + (row * job.columns + column), values);
  };
  multiply_patches<Pixel, kTiles, kPrecision>(job, static_cast<const Pixel*>(given.first), 0, 0,
                                              load_terms, finish);
}

/// Input pixels whose coordinates leave the same remainders by the stride meet the same taps of the
/// filter. For each such class (blockIdx.z), this is a convolution of the output's gradient with
/// those taps in reverse, at a stride of 1.
template <int kTiles, Precision kPrecision>
__global__ void __launch_bounds__(kGatherWarps* kWarp)
    convolve_back(const __grid_constant__ Job job) {
  const Arguments& given = job.arguments;
  const int class_y = static_cast<int>(blockIdx.z) / job.stride;
  const int class_x = static_cast<int>(blockIdx.z) % job.stride;
  const int beyond = (job.patches.taps.value() - 1) * job.stride;
  const int last_y = (class_y + job.padding) % job.stride + beyond;
  const int last_x = (class_x + job.padding) % job.stride + beyond;
  const int filters = job.patches.channels.value();

  const auto load_terms = [&](float(&b)[4][kTiles], int, Spot way, int filter, int column) {
    const int y = last_y - way.y * job.stride;
    const int x = last_x - way.x * job.stride;
    if (y >= job.size || x >= job.size) return;
    const float* taps = static_cast<const float*>(given.first) +
                        (((y * job.size + x) * job.columns + column) * filters + filter);
#pragma unroll
    for (int n = 0; n < kTiles; ++n) {
      const Pack<float, 4> values = load<4>(taps + n * filters);
#pragma unroll
      for (int k = 0; k < 4; ++k) b[k][n] = values.at[k];
    }
  };
  const auto finish = [&](int row, int column, Pack<float, 4> values) {
    const auto [line, across] = job.patches.across.split(row);
    const auto [image, down] = job.patches.down.split(line);
    const int y = down * job.stride + class_y;
    const int x = across * job.stride + class_x;
    if (y >= job.height || x >= job.width) return;
    store(given.to + (((image * job.height + y) * job.width + x) * job.columns + column), values);
  };
  multiply_patches<float, kTiles, kPrecision>(
      job, given.second, (class_y + job.padding) / job.stride, (class_x + job.padding) / job.stride,
      load_terms, finish);
}

/// The transposed patches times the output's gradient. A warp sums one tile over one slice of the
/// positions, and the warps of a block take tiles of the same slice, which they read from the
/// cache.
template <class Pixel, int kTiles, Precision kPrecision>
__global__ void __launch_bounds__(kFilterWarps* kWarp)
    sum_filter_gradient(const __grid_constant__ Job job) {
  using Tile = WarpTile<kTiles, kPrecision, kIsByte<Pixel>>;
  const Patches& patches = job.patches;
  const int g = static_cast<int>(threadIdx.x % kWarp / 4);
  const int t = static_cast<int>(threadIdx.x % 4);
  const int warp = static_cast<int>(blockIdx.x * kFilterWarps + threadIdx.x / kWarp);
  const int tiles_down = divide_up(patches.depth, Tile::kRows);
  const int tiles_across = job.columns / Tile::kColumns;
  const int element = warp % tiles_down * Tile::kRows + 4 * g;
  const int first_column = warp / tiles_down % tiles_across * Tile::kColumns;
  const int slice = warp / tiles_down / tiles_across;
  if (slice * job.share >= patches.rows) return;
  int channel = 0;
  const Spot way = patches.reach(element, channel);

  Tile tile;
  const int end = std::min((slice + 1) * job.share, patches.rows);
  for (int first = slice * job.share; first < end; first += Tile::kTerms) {
    float a[4][4];
    float b[4][kTiles] = {};
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int row = first + t + 4 * k;
      const Pack<float, 4> values =
          patches.four_at(static_cast<const Pixel*>(job.arguments.first), patches.corner(row), way);
#pragma unroll
      for (int r = 0; r < 4; ++r) a[r][k] = values.at[r];
      if (row < end) {
        load_row(b[k], job.arguments.second + (row * job.columns + first_column + g * kTiles));
      }
    }
    tile.add(a, b);
  }
  if (element >= patches.depth) return;
  float* to = job.arguments.to +
              ((slice * patches.depth + element) * job.columns + first_column + 2 * kTiles * t);
#pragma unroll
  for (int r = 0; r < 4; ++r) {
#pragma unroll
    for (int run = 0; run < Tile::kRuns; ++run) {
      store(to + r * job.columns + 4 * run, rescaled<Pixel>(tile.result(r, run)));
    }
  }
}

/// This many neighbouring pixels of few channels count as one, to make whole loads of four.
int pixels_joined(const Window& window) {
  return 4 / std::gcd(static_cast<int>(window.channels), 4);
}

int columns_of(const Convolution& c) {
  return static_cast<int>(c.pass == Pass::input_gradient ? c.window.channels : c.filters);
}

int tiles_of(const Convolution& c) { return columns_of(c) % 32 == 0 ? 4 : 2; }

Patches patches_of(const Convolution& c) {
  const Window& w = c.window;
  const auto whole = [](std::int64_t size) { return static_cast<int>(size); };
  const auto in_strides = [&](std::int64_t size) {
    return divide_up(whole(size), whole(w.stride));
  };
  if (c.pass == Pass::input_gradient) {
    const int taps = in_strides(w.size);
    return {whole(w.images) * in_strides(w.height) * in_strides(w.width),
            whole(taps * taps * c.filters),
            Divisor(in_strides(w.height)),
            Divisor(in_strides(w.width)),
            Divisor(taps),
            Divisor(c.filters),
            whole(w.out_height()),
            whole(w.out_width()),
            1,
            1,
            1 - taps};
  }
  const int joined = pixels_joined(w);
  return {whole(w.images * w.positions()),
          whole(w.patch_size()),
          Divisor(w.out_height()),
          Divisor(w.out_width()),
          Divisor(w.size / joined),
          Divisor(w.channels * joined),
          whole(w.height),
          whole(w.width / joined),
          whole(w.stride),
          whole(w.stride / joined),
          -whole(w.padding)};
}

int warps_for_a_filter(const Convolution& c) {
  return divide_up(static_cast<int>(c.window.patch_size()), 32) * columns_of(c) / (8 * tiles_of(c));
}

int rows_in_a_slice(const Convolution& c, int processors) {
  constexpr int kWarpsEachProcessor = 16;
  const int slices = std::max(processors * kWarpsEachProcessor / warps_for_a_filter(c), 1);
  return 16 * std::max(divide_up(patches_of(c).rows, 16 * slices), 4);
}

template <int kTiles, Precision kPrecision>
auto kernel_for(const Convolution& c) -> void (*)(Job) {
  if (c.pass == Pass::input_gradient) return convolve_back<kTiles, kPrecision>;
  if (c.pass == Pass::forward) {
    return c.pixels ? convolve<std::uint8_t, kTiles, kPrecision>
                    : convolve<float, kTiles, kPrecision>;
  }
  return c.pixels ? sum_filter_gradient<std::uint8_t, kTiles, kPrecision>
                  : sum_filter_gradient<float, kTiles, kPrecision>;
}

template <int kTiles>
auto kernel_in(Precision precision, const Convolution& c) -> void (*)(Job) {
  if (precision == Precision::f32) return kernel_for<kTiles, Precision::f32>(c);
  if (precision == Precision::tf32) return kernel_for<kTiles, Precision::tf32>(c);
  return kernel_for<kTiles, Precision::bf16>(c);
}

/// The newest architecture that this file was compiled for and that the card can run, as in
/// __CUDA_ARCH__. It may be older than the card's own.
int architecture_of_code(const cudaDeviceProp& card) {
  int newest = 0;
  for (const int compiled : {__CUDA_ARCH_LIST__}) {
    if (compiled <= 100 * card.major + 10 * card.minor) newest = std::max(newest, compiled);
  }
  return newest;
}

}  // namespace

bool NarrowConvolution::can_do(const Convolution& c, const cudaDeviceProp& card) {
  const Window& w = c.window;
  const int joined = pixels_joined(w);
  const bool whole_loads =
      c.pass == Pass::input_gradient
          ? c.filters % 4 == 0
          : joined == 1 ||
                (w.padding == 0 && std::gcd(std::gcd(w.size, w.stride), w.width) % joined == 0);
  return architecture_of_code(card) >= 800 && whole_loads && columns_of(c) % 16 == 0 &&
         std::max({c.filters, w.channels, w.size, w.stride}) <= 64;
}

int NarrowConvolution::slices() const {
  return divide_up(patches_of(convolution_).rows, rows_in_a_slice(convolution_, processors_));
}

void NarrowConvolution::enqueue(cudaStream_t stream, const Arguments& arguments) const {
  const Convolution& c = convolution_;
  const auto whole = [](std::int64_t size) { return static_cast<int>(size); };
  Job job{arguments,
          patches_of(c),
          columns_of(c),
          1,
          whole(c.window.size),
          whole(c.window.stride),
          whole(c.window.padding),
          whole(c.window.height),
          whole(c.window.width)};
  const auto kernel = tiles_of(c) == 4 ? kernel_in<4>(precision_, c) : kernel_in<2>(precision_, c);
  if (c.pass == Pass::filter_gradient) {
    job.share = rows_in_a_slice(c, processors_);
    return launch_kernel(kernel, divide_up(slices() * warps_for_a_filter(c), kFilterWarps),
                         kFilterWarps * kWarp, stream, job);
  }
  dim3 blocks(divide_up(job.patches.rows, 32), job.columns / (8 * tiles_of(c)),
              c.pass == Pass::input_gradient ? job.stride * job.stride : 1);
  // With too few tiles to fill the GPU, the time is that of one warp's loop, so shorten that.
  if (blocks.x * blocks.y * blocks.z < 8U * processors_) job.share = kGatherWarps;
  blocks.x = divide_up(static_cast<int>(blocks.x) * job.share, kGatherWarps);
  launch_kernel(kernel, blocks, kGatherWarps * kWarp, stream, job);
}

}  // namespace troupe::cuda

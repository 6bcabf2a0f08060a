// A fused step is a body that runs once for each of `count` indices, in any order. These are the
// bodies' arguments; the fused_*.cuh files have their code.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <span>
#include <variant>

#include "applier_math.h"
#include "cuda/divisor.h"
#include "dealer.h"
#include "moment_math.h"
#include "printing.h"
#include "recurrent_math.h"
#include "sorting_math.h"

namespace troupe::cuda {

/// Kernels count in `int`, with room for a last partial block.
constexpr std::int64_t kMostElements = 2'000'000'000;

template <class... Unary, class... Binary>
math::List<math::Identity, math::Where, Unary..., Binary...> joined(math::List<Unary...>,
                                                                    math::List<Binary...>);
/// A fused step names a function by its place in this list.
using Functions = decltype(joined(math::UnaryOps{}, math::TwoOperandOps{}));
int function_number(std::string_view name);

/// An index covers `kLanes` elements. Bit k of `repeated` says that input k has only one.
template <int kLanes>
struct Elementwise {
  const float* inputs[3];
  float* to;
  int function, repeated;
};

/// values = function(values + bias), row by row.
struct AddBias {
  float* values;
  const float* bias;
  int columns, function;
};

/// `scale` applies to an f32 result.
struct Cast {
  const void* from;
  void* to;
  DType from_type, to_type;
  float scale = 1;
};

// The next three copy one unit of 1 to 16 bytes for each index, and count all else in units.

/// Runs of `run` units, `from_pitch` and `to_pitch` apart.
struct Move {
  /// Makes a move from sizes in bytes.
  static Move of(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                 std::size_t rows, std::size_t bytes);

  void* to;
  const void* from;
  std::int64_t to_pitch, from_pitch;
  int run, count, unit;
};

/// to[a, b, c, :] = from[a * strides[0] + b * strides[1] + c * strides[2] + :].
struct Rearrange {
  void* to;
  const void* from;
  int b_size, c_size, run, unit;
  int strides[3];
};

struct GatherRows {
  void* to;
  const void* from;
  const std::int32_t* indices;
  int rows, run, unit;
};

/// The widest unit that divides all of these addresses and sizes.
template <class... Numbers>
int widest_unit(Numbers... numbers) {
  const std::uintptr_t bits = ((std::uintptr_t)numbers | ... | 16);
  return static_cast<int>(bits & (~bits + 1));
}

/// Ops over the rows of an [outer, width] matrix. An index is a row, or for `place` an element.
struct RowOp {
  enum class Kind : std::uint8_t { pick, place, argmax, log_softmax, spread, choose };

  const float* values;
  const void* second;
  void* to;
  int width;
  Kind kind;
};

/// Sums [outer, size, inner] to [outer, parts, inner]. `lanes` threads of a warp share each sum.
struct PartialSums {
  const float* from;
  float* to;
  int outputs, size, inner, parts, lanes;
  bool squares;
};

/// An index is a column.
struct Scan {
  const float* values;
  const float* factors;
  float* to;
  int steps, columns;
  bool reverse;
};

/// An index is a quantile of a row.
struct QuantileHuber {
  const float *quantiles, *targets, *levels;
  float* to;
  int width, target_count;
  bool slope;
};

/// For each of a list of indices, the place at which it first occurs.
struct FirstPlaces {
  const std::int32_t* indices;
  std::int32_t* to;
};

/// An index is an element of `values`. The first row with an index adds up all that have it.
struct ScatterAdd {
  const float* values;
  const std::int32_t *indices, *first_places;
  float* to;
  int count, rows, width;
};

struct Print {
  const float* values;
  math::Printout printout;
};

struct Draw {
  const std::uint64_t* key;
  float* to;
  std::int64_t stream;
  bool normal;
};

struct Deal {
  const std::uint64_t* draw;
  std::int32_t* to;
  math::Dealer dealer;
  int count;
};

/// One step of a recurrent layer; an index is a unit of a row. `recurrent_sums` is the product of
/// the hidden values before the step, whether or not the row is reset.
template <class Cell>
struct CellStep {
  const float *sums, *recurrent_sums, *before, *resets;
  float* after;
  int units, before_width, after_width;
};

/// `later_resets` is null for the last step. `to_carried` is read and then replaced.
template <class Cell>
struct CellStepBack {
  const float *sums, *before, *arriving, *later_resets, *to_hidden;
  float *to_carried, *to;
  int units;
};

struct PoolWindow {
  Divisor height, width, out_height, out_width, packs, stride;
  int size, padding;
};

/// For `kLanes` channels of one window: the place of the first pixel that reaches the maximum.
template <int kLanes>
struct FindPoolWinners {
  const float *input, *maxima;
  std::uint16_t* winners;
  PoolWindow window;
};

/// For `kLanes` channels of one input pixel: the gradients of the windows that it won.
template <int kLanes>
struct RewardPoolWinners {
  const std::uint16_t* winners;
  const float* gradient;
  float* to;
  PoolWindow window;
};

/// An index is a filter.
struct FindScales {
  const float* weights;
  float* scales;
  int fan_in, filters;
};

/// The signs are those of `packed` or, if that is null, of `weights`.
struct ScaleSigns {
  const std::uint8_t* packed;
  const float *weights, *scales;
  float* to;
  int filters;
};

/// An index is an element of the gradient. Unless `rows` is null, that has only those rows.
template <class Rule, int kState, int kScalars>
struct Apply {
  float* state[kState];
  const float *gradient, *scale, *scalars[kScalars];
  Rule rule;
  const std::int32_t* rows = nullptr;
  int row_count = 0, width = 1;
};

/// The bodies that can share a kernel with others, and all of them.
#define TROUPE_JOINABLE_BODIES \
  Elementwise<1>, AddBias, Cast, Move, Rearrange, GatherRows, RowOp, PartialSums, Scan, Draw
using JoinableBodies = math::List<TROUPE_JOINABLE_BODIES>;
using FusedBody =
    std::variant<TROUPE_JOINABLE_BODIES, Elementwise<4>, CellStep<math::Lstm>,
                 CellStepBack<math::Lstm>, CellStep<math::Gru>, CellStepBack<math::Gru>,
                 QuantileHuber, FirstPlaces, ScatterAdd, Print, math::PlaceInOrder<float>,
                 FindPoolWinners<1>, FindPoolWinners<4>, RewardPoolWinners<1>, RewardPoolWinners<4>,
                 FindScales, ScaleSigns, Deal, math::MeasureMoments<float>,
                 math::MeasureMoments<double>, math::MergeMoments, math::ScaleMoments,
                 Apply<math::Sgd, 2, 1>, Apply<math::RmsProp, 3, 1>, Apply<math::RmsProp, 4, 1>,
                 Apply<math::Adam, 3, 2>, Apply<math::MoveTarget, 1, 1>, math::StandardizePixels>;
#undef TROUPE_JOINABLE_BODIES

struct FusedStep {
  /// One block does this many indices in less time than another kernel takes to start.
  static constexpr int kSmall = 2048;

  int count;
  FusedBody body;
};

/// Whether one kernel can run `fused_steps` and then `next`.
bool can_join(std::span<const FusedStep> fused_steps, const FusedStep& next);
/// Launches one fused step, or several that can be joined, as one kernel.
void launch(cudaStream_t stream, std::span<const FusedStep> fused_steps);

/// Copies that do not depend on each other.
struct Moves {
  static constexpr std::size_t kCapacity = 32;

  Move each[kCapacity];
  int size;
};
void launch(cudaStream_t stream, const Moves& moves);

}  // namespace troupe::cuda

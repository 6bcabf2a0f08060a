// Vectors of floats over Eigen's packets, as wide as the instruction set of this module.
#pragma once

#ifdef __AVX__
// g++ 12 reports the deliberately undefined registers of these headers as uninitialized.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#include <Eigen/Core>
#include <cstdint>
#include <type_traits>

#include "elementwise_math.h"

#pragma GCC diagnostic ignored "-Wignored-attributes"  // packet types as template arguments

namespace troupe::cpu {

using Index = std::int64_t;
namespace packets = Eigen::internal;

struct Floats {
  using Packet = packets::packet_traits<float>::type;
  using Mask = decltype(Packet{} < Packet{});  // the compiler's own, which it keeps in a register

  Floats() = default;
  template <class Scalar, class = std::enable_if_t<std::is_arithmetic_v<Scalar>>>
  explicit Floats(Scalar value) : lanes(packets::pset1<Packet>(static_cast<float>(value))) {}
  static Floats of(Packet packet) {
    Floats result;
    result.lanes = packet;
    return result;
  }

  friend Floats operator+(Floats a, Floats b) { return of(packets::padd(a.lanes, b.lanes)); }
  friend Floats operator-(Floats a, Floats b) { return of(packets::psub(a.lanes, b.lanes)); }
  friend Floats operator*(Floats a, Floats b) { return of(packets::pmul(a.lanes, b.lanes)); }
  friend Floats operator/(Floats a, Floats b) { return of(packets::pdiv(a.lanes, b.lanes)); }
  friend Mask operator<(Floats a, Floats b) { return a.lanes < b.lanes; }
  friend Floats select(Mask mask, Floats chosen, Floats otherwise) {
    return of(mask ? chosen.lanes : otherwise.lanes);
  }
  /// As `math::Relu`, in one instruction.
  friend Floats rectified(Floats x) { return of(packets::pmax(x.lanes, Floats(0).lanes)); }
  friend Floats abs(Floats x) { return of(packets::pabs(x.lanes)); }
  friend Floats sqrt(Floats x) { return of(packets::psqrt(x.lanes)); }
  friend Floats log(Floats x) { return of(packets::plog_float(x.lanes)); }
  friend Floats log1p(Floats x) { return of(packets::generic_plog1p(x.lanes)); }
  friend Floats sin(Floats x) { return of(packets::psin_float(x.lanes)); }
  friend Floats cos(Floats x) { return of(packets::pcos_float(x.lanes)); }
  /// x P(x²) / Q(x²), fitted for the least relative error, which is 4e-7 with rounding.
  friend Floats tanh(Floats x) {
    // The first argument that gives 1. A NaN passes the limits.
#ifdef EIGEN_VECTORIZE_FMA
    constexpr float kLimit = 8.07268238F;
#else
    constexpr float kLimit = 8.10056019F;
#endif
    x = of(packets::pmax(packets::pmin(x.lanes, Floats(kLimit).lanes), Floats(-kLimit).lanes));
    const auto quartic = [z = (x * x).lanes](float a, float b, float c, float d) {
      Packet sum = Floats(a).lanes;
      for (const float next : {b, c, d, 1.0F}) sum = packets::pmadd(sum, z, Floats(next).lanes);
      return of(sum);
    };
    return x * quartic(1.49033053e-8F, 2.16832595e-5F, 3.55953188e-3F, 0.134345412F) /
           quartic(8.39645338e-7F, 3.39105492e-4F, 0.0261191912F, 0.467678696F);
  }
  friend Floats exp(Floats x) {
    // Eigen stops at a denormal; a masked action needs a probability of exactly 0.
    return select(x < Floats(-87.3), Floats(0), of(packets::pexp(x.lanes)));
  }

  Packet lanes;
};

inline double rectified(double x) { return math::Relu{}(x); }

/// Moves between memory and vectors. Doubles only serve gradient checks, so they go one at a time.
template <class T>
struct Lanes {
  using Vector = T;
  static constexpr Index kCount = 1;
  static T load(const T* from, Index /*count*/ = 1) { return *from; }
  static void store(T* to, T value, Index /*count*/ = 1) { *to = value; }
  static T sum(T value) { return value; }
};

template <>
struct Lanes<float> {
  using Vector = Floats;
  static constexpr Index kCount = packets::unpacket_traits<Floats::Packet>::size;

  static Floats load(const float* from) {
    return Floats::of(packets::ploadu<Floats::Packet>(from));
  }
  static void store(float* to, Floats value) { packets::pstoreu(to, value.lanes); }
  static float sum(Floats value) { return packets::predux(value.lanes); }

  /// A bit for each lane, which is set unless that holds zero.
  static unsigned nonzero(Floats value) {
#if defined(__AVX512F__)
    return _mm512_cmp_ps_mask(value.lanes, _mm512_setzero_ps(), _CMP_NEQ_UQ);
#elif defined(__AVX2__)
    return _mm256_movemask_ps(_mm256_cmp_ps(value.lanes, _mm256_setzero_ps(), _CMP_NEQ_UQ));
#else
    unsigned bits = 0;
    for (Index i = 0; i < kCount; ++i) bits |= static_cast<unsigned>(value.lanes[i] != 0) << i;
    return bits;
#endif
  }

  /// These touch only the first `count` elements; the other lanes load as zero.
  static Floats load(const float* from, Index count) {
    return count == kCount ? load(from) : load_part(from, count);
  }
  static void store(float* to, Floats value, Index count) {
    count == kCount ? store(to, value) : store_part(to, value, count);
  }

 private:
#if defined(__AVX512F__)
  static __mmask16 first(Index count) { return static_cast<__mmask16>((1U << count) - 1); }
  static Floats load_part(const float* from, Index count) {
    return Floats::of(_mm512_maskz_loadu_ps(first(count), from));
  }
  static void store_part(float* to, Floats value, Index count) {
    _mm512_mask_storeu_ps(to, first(count), value.lanes);
  }
#elif defined(__AVX2__)
  static __m256i first(Index count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
  static Floats load_part(const float* from, Index count) {
    return Floats::of(_mm256_maskload_ps(from, first(count)));
  }
  /// A masked store takes some twenty cycles on AMD's processors.
  static void store_part(float* to, Floats value, Index count) {
    __m128 rest = _mm256_castps256_ps128(value.lanes);
    if ((count & 4) != 0) {
      _mm_storeu_ps(to, rest);
      rest = _mm256_extractf128_ps(value.lanes, 1);
    }
    if ((count & 2) != 0) {
      _mm_storeu_si64(to + (count & 4), _mm_castps_si128(rest));
      rest = _mm_movehl_ps(rest, rest);
    }
    if ((count & 1) != 0) _mm_store_ss(to + (count & 6), rest);
  }
#else
  static Floats load_part(const float* from, Index count) {
    float lanes[kCount];
    for (Index i = 0; i < kCount; ++i) lanes[i] = i < count ? from[i] : 0;
    return load(lanes);
  }
  static void store_part(float* to, Floats value, Index count) {
    float lanes[kCount];
    store(lanes, value);
    for (Index i = 0; i < kCount && i < count; ++i) to[i] = lanes[i];
  }
#endif
};

template <class T>
using Vector = typename Lanes<T>::Vector;

/// Keeps a pointer in a register of its own, where the compiler would split it into base and index.
template <class T>
const T* pinned(const T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

/// Calls `body(offset, count)` for each vector of a run of elements. The count is a constant for
/// all but the last, so their loads and stores compile without a mask.
template <class T, class Body>
[[gnu::flatten]] inline void for_each_vector(Index size, Body body) {
  constexpr Index kLanes = Lanes<T>::kCount;
  Index offset = 0;
  for (; offset + kLanes <= size; offset += kLanes) body(offset, kLanes);
  if (offset < size) body(offset, size - offset);
}

/// to[i] = function(from[i]...). `to` may be one of the inputs.
template <class T, class Function, class... Inputs>
inline void transform(Index size, T* to, Function function, const Inputs*... from) {
  for_each_vector<T>(size, [=](Index i, Index count) {
    Lanes<T>::store(to + i, function(Lanes<T>::load(from + i, count)...), count);
  });
}

}  // namespace troupe::cpu

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// Element types. Training is f32, and f64 serves gradient checks. A boolean is a u8 of 0 or 1.
enum class DType : std::uint8_t { f32, f64, u8, i8, u16, i16, i32, i64 };

std::size_t size_of(DType dtype);
std::string_view name_of(DType dtype);
inline bool is_real(DType dtype) { return dtype == DType::f32 || dtype == DType::f64; }

/// Calls `function` with a zero of the C++ type that `dtype` stands for.
template <class Function>
decltype(auto) with_type(DType dtype, Function&& function) {
  if (dtype == DType::f32) return function(float{});
  if (dtype == DType::f64) return function(double{});
  if (dtype == DType::u8) return function(std::uint8_t{});
  if (dtype == DType::i8) return function(std::int8_t{});
  if (dtype == DType::u16) return function(std::uint16_t{});
  if (dtype == DType::i16) return function(std::int16_t{});
  if (dtype == DType::i32) return function(std::int32_t{});
  return function(std::int64_t{});
}

/// Sizes of the axes, outermost first. Data is always dense and row-major; a scalar has no axes.
using Shape = std::vector<std::int64_t>;

/// Throws if a size is negative or the count passes 2^40.
std::int64_t element_count(const Shape& shape);
std::string to_string(const Shape& shape);

struct TensorType {
  DType dtype = DType::f32;
  Shape shape;

  std::int64_t size() const { return element_count(shape); }
  std::size_t bytes() const { return static_cast<std::size_t>(size()) * size_of(dtype); }
  bool operator==(const TensorType&) const = default;
};

/// Such as "f32[16, 4]".
std::string to_string(const TensorType& type);

}  // namespace troupe

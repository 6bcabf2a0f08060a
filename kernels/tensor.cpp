#include "troupe/tensor.h"

#include <array>

#include "host_tensor.h"
#include "troupe/error.h"

namespace troupe {

std::size_t size_of(DType dtype) {
  return with_type(dtype, [](auto zero) { return sizeof zero; });
}

std::string_view name_of(DType dtype) {
  constexpr std::array kNames{"f32", "f64", "u8", "i8", "u16", "i16", "i32", "i64"};
  return kNames.at(static_cast<std::size_t>(dtype));
}

std::int64_t element_count(const Shape& shape) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 40;
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) throw Error("the shape " + to_string(shape) + " has a negative size");
    if (size > 0 && count > kLimit / size) {
      throw Error("the shape " + to_string(shape) + " is over the limit of 2^40 elements");
    }
    count *= size;
  }
  return count;
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const std::int64_t size : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(size);
  }
  return text + "]";
}

std::string to_string(const TensorType& type) {
  return std::string(name_of(type.dtype)) + to_string(type.shape);
}

HostTensor HostTensor::from_values(TensorType type, std::span<const double> values) {
  HostTensor tensor(std::move(type));
  if (std::ssize(values) != tensor.type.size()) {
    throw Error(std::to_string(values.size()) + " values do not fill " + to_string(tensor.type));
  }
  with_type(tensor.type.dtype, [&]<class T>(T) {
    T* element = tensor.as<T>().data();
    for (const double value : values) *element++ = static_cast<T>(value);
  });
  return tensor;
}

std::vector<double> HostTensor::values() const {
  return with_type(type.dtype,
                   [&]<class T>(T) { return std::vector<double>(as<T>().begin(), as<T>().end()); });
}

}  // namespace troupe

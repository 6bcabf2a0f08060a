// What the optional HDF5 module offers. It is loaded only when a scene comes from a file.
#pragma once

#include <memory>
#include <optional>

#include "troupe/tensor.h"

namespace troupe::navigation {

/// Any thread may use it. Its methods throw `Error`.
class Hdf5File {
 public:
  virtual ~Hdf5File() = default;

  /// Unset if there is no such dataset.
  virtual std::optional<Shape> shape_of(const char* dataset) const = 0;
  /// The block of this shape that starts at a row, whatever its kind of numbers.
  virtual void read(const char* dataset, std::int64_t first_row, const Shape& shape,
                    float* to) const = 0;
  /// Of u8, i32 or f32.
  virtual void write(const char* dataset, const TensorType& type, const void* from) = 0;
};

/// A file that is opened to be written must not exist yet.
extern "C" void troupe_open_hdf5(const char* path, bool to_write, std::unique_ptr<Hdf5File>* file);

}  // namespace troupe::navigation

// tf.train.Example: a map from names to lists of bytes, floats or int64.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "troupe/tensor.h"

namespace troupe {

class ExampleBuilder {
 public:
  /// Real numbers become floats and whole numbers int64, but u8 is one string of bytes.
  void add(std::string_view name, const TensorType& type, const void* values);
  void add(std::string_view name, std::int64_t value) { add(name, {DType::i64, {}}, &value); }
  void add(std::string_view name, float value) { add(name, {DType::f32, {}}, &value); }

  /// Gives the message, and starts the next.
  std::string finish();

 private:
  std::string features_;
};

/// A view of a serialised Example. Its functions throw `Error` if that is not one.
class ExampleView {
 public:
  /// The message must outlive the use of the view.
  void parse(std::string_view message);

  bool has(std::string_view name) const;
  /// Converts a list of numbers of the right length, or one string with the raw elements, which for
  /// f32 and i32 may be twice as wide. Otherwise the error says what was found and what was
  /// expected.
  void read(std::string_view name, const TensorType& type, void* to) const;

 private:
  struct Feature {
    std::string_view name, content;
  };

  const Feature* find(std::string_view name) const;

  std::vector<Feature> features_;
};

}  // namespace troupe

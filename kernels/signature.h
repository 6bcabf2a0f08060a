#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "troupe/op.h"

namespace troupe {

/// The parsed form of the signatures that troupe/op.h describes.
struct Signature {
  struct Parameter {
    std::string type;
    bool in_place = false;
  };

  /// Throws `Error` on bad syntax.
  static Signature parse(std::string_view text);
  /// The concrete signature of a call. An empty `output` matches any.
  static Signature of(const std::vector<TensorType>& inputs, std::string_view output = {});

  /// Whether everything that `narrower` takes and gives is allowed by this signature.
  bool admits(const Signature& narrower) const;
  bool returns_void() const { return output == "void"; }
  std::string to_string() const;

  std::vector<Parameter> inputs;
  bool variadic = false;  ///< The last input repeats.
  std::string output;
};

}  // namespace troupe

// What the op `print` shows, written once for every device.
#pragma once

#include <algorithm>

#include "troupe/op.h"

namespace troupe::math {

/// A tensor's figures, and a label of a fixed size, which a GPU kernel can take as an argument.
struct Printout {
  static constexpr const char* kFormat = "%s: first %g, mean %g, from %g to %g\n";

  explicit Printout(const Call& call) : size(call.inputs[0].size()) {
    const std::string text =
        call.attributes.text("label").substr(0, 60) + " " + to_string(call.inputs[0]);
    text.copy(label, sizeof label - 1);
  }

  /// `print` takes the arguments that go with `kFormat`.
  template <class T, class Print>
  constexpr void show(const T* values, Print print) const {
    double low = values[0], high = values[0], total = 0;
    for (std::int64_t i = 0; i < size; ++i) {
      low = std::min<double>(low, values[i]);
      high = std::max<double>(high, values[i]);
      total += values[i];
    }
    print(label, static_cast<double>(values[0]), total / static_cast<double>(size), low, high);
  }

  std::int64_t size;
  char label[96] = {};
};

}  // namespace troupe::math

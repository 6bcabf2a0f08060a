// The one list of op cases. It drives the gradient check, the comparisons of instruction sets and
// of devices, and the microbenchmarks; a test fails if an op has no case.
#pragma once

#include <string>
#include <vector>

#include "host_tensor.h"
#include "op_registry.h"

namespace troupe::test {

struct OpCase {
  struct Input {
    Shape shape;
    double low = -1, high = 1;
    DType dtype = DType::f32;
    bool differentiable = true;
    bool whole = false;  ///< Whether real values are rounded, as flags are.
    bool signs = false;  ///< Whether they are all 0.5 or -0.5.
    double zeros = 0;    ///< The share of them that are 0.
  };

  /// The same values each time, with `real` in the place of f32.
  std::vector<HostTensor> make_inputs(DType real) const;
  std::string label() const;

  std::string op;
  std::vector<Input> inputs;
  Attributes attributes;
  bool large = false;  ///< Of a size met in training: too slow for finite differences.
};

const std::vector<OpCase>& op_cases();

/// A case's kernel on memory of exactly the right sizes, so that AddressSanitizer sees an overrun.
class BoundCase {
 public:
  BoundCase(const OpRegistry& ops, const OpCase& op_case, DType real);

  void run() { kernel_.run({addresses_.data(), output_.bytes.data(), scratch_.data()}); }
  /// The output, followed by the inputs, which an op may have changed.
  std::vector<double> results() const;

 private:
  std::vector<HostTensor> inputs_;
  std::vector<void*> addresses_;
  HostTensor output_;
  Kernel kernel_;
  std::vector<std::byte> scratch_;
};

}  // namespace troupe::test

#pragma once

#include <map>
#include <string>
#include <vector>

#include "device.h"
#include "signature.h"
#include "troupe/op.h"

namespace troupe {

struct OnnxCall;

/// What only a built-in op can say of itself. A plug-in's op is exported as its portable form.
struct BuiltinTraits {
  /// Where the output is a contiguous part of input 0, gives its byte offset: no kernel runs then.
  std::optional<std::size_t> (*view)(const Call&) = nullptr;
  /// Adds the op to an ONNX graph, and gives the name of its result.
  std::function<std::string(const OnnxCall&)> onnx;
  /// If above 0, a variable that is given as input 0 is kept within plus or minus this.
  float weight_bound = 0;
  /// Whether it reads only a few rows of an input that is not cut, however large that is.
  bool reads_sparsely = false;
  /// The input of which it uses only the signs and scales, or -1. Above 0, the next input is that
  /// binarised form, and this one serves only the gradient.
  int binarized_input = -1;
  /// Whether the learners of a run must all run such ops in the same order, one at a time.
  bool is_collective = false;
};

/// An op together with its kernels.
struct RegisteredOp : BuiltinTraits {
  struct TypedKernel {
    KernelDef def;
    Signature signature;
  };

  /// Checks a call against the signature, the attributes and the shape rule, and sets its output.
  void check(Call& call) const;
  /// Throws if no kernel handles the call's types on this device. Its own kernels come first.
  Kernel bind(const Device& device, const Call& call) const {
    return bind(device.kind(), call, device.own_kernels());
  }
  Kernel bind(const std::string& device, const Call& call,
              std::span<const KernelDef> own_kernels = {}) const;

  Op def;
  Signature signature;
  std::vector<TypedKernel> kernels;
};

/// Filled once and only read after that, by any number of threads.
class OpRegistry {
 public:
  using Map = std::map<std::string, RegisteredOp, std::less<>>;

  void add(Op op);
  void add(const Op& op, BuiltinTraits traits) {
    add(op);
    static_cast<BuiltinTraits&>(ops_.at(op.name)) = std::move(traits);
  }
  /// Throws if the kernel disagrees with the signature of its op.
  void add(KernelDef kernel);

  const RegisteredOp& at(std::string_view name) const;
  const Map& all() const { return ops_; }

 private:
  Map ops_;
};

}  // namespace troupe

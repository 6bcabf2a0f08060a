#pragma once

#include <map>
#include <string>
#include <vector>

#include "device.h"
#include "signature.h"
#include "troupe/op.h"

namespace troupe {

/// An op together with its kernels.
struct RegisteredOp {
  /// Where the output is a contiguous part of input 0, gives its byte offset: no kernel runs then.
  using View = std::optional<std::size_t> (*)(const Call&);

  struct TypedKernel {
    KernelDef def;
    Signature signature;
  };

  /// Checks a call against the signature, the attributes and the shape rule, and sets its output.
  void check(Call& call) const;
  /// Throws if no kernel handles the call's types on this device.
  Kernel bind(const Device& device, const Call& call) const {
    return bind(device.kind(), call, device.own_kernels());
  }
  Kernel bind(const std::string& device, const Call& call,
              std::span<const KernelDef> own_kernels = {}) const;

  Op def;
  Signature signature;
  std::vector<TypedKernel> kernels;
  View view = nullptr;
};

/// Filled once and only read after that, by any number of threads.
class OpRegistry {
 public:
  using Map = std::map<std::string, RegisteredOp, std::less<>>;

  void add(Op op);
  void add(const Op& op, RegisteredOp::View view) {
    add(op);
    ops_.at(op.name).view = view;
  }
  /// Throws if the kernel disagrees with the signature of its op.
  void add(KernelDef kernel);

  const RegisteredOp& at(std::string_view name) const;
  const Map& all() const { return ops_; }

 private:
  Map ops_;
};

}  // namespace troupe

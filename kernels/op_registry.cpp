#include "op_registry.h"

#include <fmt/core.h>

#include <algorithm>

#include "text.h"
#include "troupe/error.h"

namespace troupe {
namespace {

void check_attributes(const Op& op, const Attributes& given) {
  for (const std::string& name : op.attributes) {
    if (!given.all().contains(name)) throw Error("it lacks the attribute " + name);
  }
  for (const auto& [name, value] : given.all()) {
    if (std::ranges::find(op.attributes, name) == op.attributes.end()) {
      throw Error("it has no attribute " + name + suggest(name, op.attributes));
    }
  }
}

std::string describe(const std::vector<TensorType>& inputs) {
  std::vector<std::string> types;
  types.reserve(inputs.size());
  for (const TensorType& input : inputs) types.push_back(to_string(input));
  return "(" + join(types) + ")";
}

Signature checked_signature(const RegisteredOp& op, const KernelDef& kernel) {
  Signature signature = Signature::parse(kernel.signature);
  if (!op.signature.admits(signature)) {
    throw Error(fmt::format("op {} is declared {} but its {} kernel is {}", kernel.op,
                            op.def.signature, kernel.device, kernel.signature));
  }
  return signature;
}

}  // namespace

void RegisteredOp::check(Call& call) const {
  try {
    if (!signature.admits(Signature::of(call.inputs))) throw Error("the inputs do not match");
    check_attributes(def, call.attributes);
    call.output = def.shape_rule(call);
    const bool empty = call.output.size() == 0;
    if (signature.returns_void()) return;
    if (empty) throw Error("the result would be empty");
    if (!signature.admits(Signature::of(call.inputs, name_of(call.output.dtype)))) {
      throw Error("its shape rule gave " + to_string(call.output));
    }
  } catch (const Error& error) {
    throw Error(fmt::format("op {} is declared {} but was called with {}: {}", def.name,
                            def.signature, describe(call.inputs), error.what()));
  }
}

Kernel RegisteredOp::bind(const std::string& device, const Call& call,
                          std::span<const KernelDef> own_kernels) const {
  const Signature wanted =
      Signature::of(call.inputs, signature.returns_void() ? "void" : name_of(call.output.dtype));
  for (const KernelDef& kernel : own_kernels) {
    if (kernel.op == def.name && checked_signature(*this, kernel).admits(wanted)) {
      return kernel.bind(call);
    }
  }
  for (const TypedKernel& kernel : kernels) {
    if (kernel.def.device == device && kernel.signature.admits(wanted)) {
      try {
        return kernel.def.bind(call);
      } catch (const Error& error) {
        throw Error(fmt::format("the {} kernel of op {} refuses {}: {}", device, def.name,
                                describe(call.inputs), error.what()));
      }
    }
  }
  throw Error(fmt::format("op {} has no {} kernel for {}", def.name, device, wanted.to_string()));
}

void OpRegistry::add(Op op) {
  if (ops_.contains(op.name)) throw Error("an op named " + op.name + " is already registered");
  if (!op.shape_rule) throw Error("op " + op.name + " has no shape rule");
  RegisteredOp& entry =
      ops_.emplace(op.name, RegisteredOp{{}, {}, Signature::parse(op.signature), {}}).first->second;
  entry.def = std::move(op);
}

void OpRegistry::add(KernelDef kernel) {
  const RegisteredOp& op = at(kernel.op);
  Signature signature = checked_signature(op, kernel);
  ops_.at(op.def.name).kernels.push_back({std::move(kernel), std::move(signature)});
}

const RegisteredOp& OpRegistry::at(std::string_view name) const {
  const auto found = ops_.find(name);
  if (found == ops_.end()) {
    throw Error(fmt::format("there is no op {}{}", name, suggest(name, keys_of(ops_))));
  }
  return found->second;
}

}  // namespace troupe

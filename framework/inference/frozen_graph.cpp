#include "frozen_graph.h"

#include <algorithm>
#include <cstring>

#include "builtin_ops.h"
#include "cpu/float_mode.h"
#include "cpu/sharing.h"

extern "C" void troupe_cpu_kernels(std::vector<troupe::KernelDef>* kernels, troupe::Share share);

namespace troupe {
namespace {

const OpRegistry& portable_ops() {
  static const OpRegistry ops = [] {
    OpRegistry registry = builtin_ops();
    std::vector<KernelDef> kernels;
    troupe_cpu_kernels(&kernels, [](const SharedWork& work) {
      for (int part = 0; part < work.parts; ++part) work.run(work.context, part, 0);
    });
    for (KernelDef& kernel : kernels) registry.add(std::move(kernel));
    return registry;
  }();
  return ops;
}

Call checked_call(const RegisteredOp& op, std::span<const FrozenPolicy::Node> earlier,
                  const FrozenPolicy::Node& node) {
  Call call{.attributes = node.attributes};
  for (const std::int64_t input : node.inputs) {
    require(input >= 0 && input < std::ssize(earlier), "an op reads what is not yet computed");
    call.inputs.push_back(earlier[input].type);
  }
  op.check(call);
  require(!op.signature.returns_void() && call.output == node.type, "a result has the wrong type");
  return call;
}

}  // namespace

FrozenGraph::FrozenGraph(const std::vector<FrozenPolicy::Node>& nodes) {
  std::vector<bool> varies;
  std::vector<Step> setup;
  std::size_t scratch_bytes = 0;
  for (const FrozenPolicy::Node& node : nodes) {
    if (node.op.empty()) {
      addresses_.push_back(hold(node));
      varies.push_back(node.is_input());
      continue;
    }
    const RegisteredOp& op = portable_ops().at(node.op);
    const Call call = checked_call(op, std::span(nodes).first(addresses_.size()), node);
    varies.push_back(std::ranges::any_of(node.inputs, [&](auto input) { return varies[input]; }));
    if (const auto offset = op.view ? op.view(call) : std::nullopt) {
      addresses_.push_back(addresses_[node.inputs[0]] + *offset);
      continue;
    }
    Step step{std::ssize(addresses_), op.bind("cpu", call), {}, allocate(node.type.bytes())};
    for (const std::int64_t input : node.inputs) step.inputs.push_back(addresses_[input]);
    addresses_.push_back(static_cast<std::byte*>(step.output));
    scratch_bytes = std::max(scratch_bytes, step.kernel.scratch_bytes);
    (varies.back() ? steps_ : setup).push_back(std::move(step));
  }
  scratch_ = allocate(scratch_bytes);
  steps_.swap(setup);
  run(0, std::ssize(nodes));
  steps_.swap(setup);
}

void FrozenGraph::run(std::int64_t first, std::int64_t end) const {
  const FloatMode mode(FloatMode::flushing());
  for (const Step& step : steps_) {
    if (step.node >= end) break;
    if (step.node >= first) step.kernel.run({step.inputs.data(), step.output, scratch_});
  }
}

std::byte* FrozenGraph::allocate(std::size_t bytes) {
  allocated_ += bytes;
  require(allocated_ <= std::size_t{1} << 31, "it needs more than the limit of 2 GiB of memory");
  return blocks_.emplace_back(bytes / sizeof(Line) + 1).front().bytes.data();
}

std::byte* FrozenGraph::hold(const FrozenPolicy::Node& leaf) {
  const std::size_t bytes = leaf.type.bytes(), given = leaf.data.size();
  require(bytes > 0 && (given == 0 || given == bytes || given == size_of(leaf.type.dtype)),
          "a constant does not fill its shape");
  std::byte* memory = allocate(bytes);
  for (std::size_t at = 0; given > 0 && at < bytes; at += given) {
    std::memcpy(memory + at, leaf.data.data(), given);
  }
  return memory;
}

}  // namespace troupe

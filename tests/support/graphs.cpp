#include "support/graphs.h"

#include <algorithm>
#include <cmath>

#include "builtin_ops.h"
#include "cpu/instruction_set.h"

namespace troupe::test {

const OpRegistry& ops_for(const std::string& instruction_set) {
  static const auto registries = [] {
    std::map<std::string, OpRegistry> all;
    for (const std::string& set : usable_instruction_sets())
      add_cpu_kernels(all[set] = builtin_ops(), set);
    return all;
  }();
  return registries.at(instruction_set.empty() ? chosen_instruction_set() : instruction_set);
}

Expr Workbench::feed(HostTensor tensor) {
  const std::string name = "input" + std::to_string(fed_.size());
  return trace.input(name, (fed_[name] = std::move(tensor)).type);
}

Expr Workbench::feed(const Shape& shape, const Values& values, DType dtype) {
  return feed(HostTensor::from_values({dtype, shape}, values));
}

Expr Workbench::variable(const std::string& name, const Values& values) {
  const auto fill = [values](std::span<float> to, const Shape&, Random&) {
    std::ranges::copy(values, to.begin());
  };
  return trace.variable(name, {std::ssize(values)}, fill, true);
}

std::vector<Values> Workbench::run(const std::vector<Expr>& outputs) {
  if (!plan_) {
    store_ = std::make_unique<VariableStore>(*device_, layout);
    store_->initialize(Random(1));
    plan_ = std::make_unique<Plan>(store_->compile(lower(trace, outputs, packing_for(*device_))));
  }
  fed_[Trace::kRandomKey] =
      HostTensor::from_values({DType::i64, {}}, Values(1, static_cast<double>(++runs_)));
  for (const auto& [name, tensor] : fed_) {
    const Port port = plan_->input(name);
    device_->upload(port.address, tensor.bytes.data(), port.bytes);
  }
  plan_->run();
  std::vector<Values> results;
  for (const Expr& output : outputs) {
    HostTensor tensor(output.type());
    device_->download(tensor.bytes.data(), plan_->output(results.size()).address,
                      tensor.bytes.size());
    device_->synchronize();
    results.push_back(tensor.values());
  }
  return results;
}

double worst_error(const Values& actual, const Values& expected) {
  if (actual.size() != expected.size()) return INFINITY;
  double worst = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(actual[i] - expected[i]) / std::max(1.0, std::abs(expected[i]));
    if (std::isnan(error)) return INFINITY;
    worst = std::max(worst, error);
  }
  return worst;
}

std::string error_of(const std::function<void()>& function) {
  try {
    function();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace troupe::test

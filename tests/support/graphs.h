#pragma once

#include <map>
#include <memory>
#include <vector>

#include "devices.h"
#include "trace.h"
#include "troupe/ops.h"
#include "variable_store.h"

namespace troupe::test {

using Values = std::vector<double>;

/// The built-in ops with the kernels of an instruction set; by default the widest.
const OpRegistry& ops_for(const std::string& instruction_set = "");

/// A graph with all that it takes to run it.
class Workbench {
 public:
  explicit Workbench(const OpRegistry& ops = ops_for(),
                     std::unique_ptr<Device> device = open_device("cpu"))
      : trace(ops, layout), device_(std::move(device)) {}

  /// An input with these values.
  Expr feed(HostTensor tensor);
  Expr feed(const Shape& shape, const Values& values, DType dtype = DType::f32);
  Expr variable(const std::string& name, const Values& values);
  /// The tensor behind a fed input, to change between runs.
  HostTensor& fed(Expr input) { return fed_.at(trace.nodes()[Trace::id_of(input)].name); }

  /// Compiles on the first call, so later ones must ask for the same outputs.
  std::vector<Values> run(const std::vector<Expr>& outputs);
  Values value_of(Expr output) { return run({output})[0]; }
  /// A variable or a slot, after a run.
  Values stored(const std::string& name) { return store_->export_tensors().at(name).values(); }
  const Plan& plan() const { return *plan_; }

  Layout layout;
  Trace trace;

 private:
  std::unique_ptr<Device> device_;
  std::map<std::string, HostTensor> fed_;
  std::unique_ptr<VariableStore> store_;
  std::unique_ptr<Plan> plan_;
  std::int64_t runs_ = 0;
};

/// The largest difference, relative to the expected value where that is above 1. Infinite if the
/// sizes differ or a value is NaN.
double worst_error(const Values& actual, const Values& expected);

/// The message of the `Error` that the function throws, or "nothing was thrown".
std::string error_of(const std::function<void()>& function);

}  // namespace troupe::test

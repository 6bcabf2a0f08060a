// The expression graph. Code that takes and returns `Expr` computes nothing: it runs once, to
// describe a computation that is then compiled and run many times.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "troupe/op.h"
#include "troupe/random.h"
#include "troupe/tensor.h"

namespace troupe {

class Graph;
class Trace;

/// A tensor that a graph will compute. A cheap handle, valid while its graph lives.
class Expr {
 public:
  /// An empty handle, which stands for "none".
  Expr() = default;

  explicit operator bool() const { return graph_ != nullptr; }
  /// Throws on an empty handle, as do the accessors below.
  Graph& graph() const;

  const TensorType& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  std::int64_t size() const { return type().size(); }
  /// The size of an axis; -1 is the last.
  std::int64_t size(int axis) const;

 private:
  friend class Trace;
  Expr(Graph& graph, int id) : graph_(&graph), id_(id) {}

  Graph* graph_ = nullptr;
  int id_ = -1;
};

/// Fills a new variable.
using Initializer =
    std::function<void(std::span<float> values, const Shape& shape, Random& random)>;

/// A graph is an ordered list of phases, and an expression belongs to the phase in which it was
/// made. A read of a variable sees every write of the earlier phases and none of its own phase or
/// of later ones. Gradients do not cross from one phase into an earlier one.
///
/// Graphs share no state, so any number of threads can each build their own.
class Graph {
 public:
  virtual ~Graph() = default;

  /// Applies a registered op; troupe/ops.h has a function for each built-in one. Throws `Error` if
  /// the call does not fit the op.
  virtual Expr call(std::string_view op, const std::vector<Expr>& inputs,
                    Attributes attributes) = 0;
  /// `values` has one value for each element, or one for all.
  virtual Expr constant(TensorType type, std::vector<double> values) = 0;

  /// Reads an f32 variable, which is created the first time that its name is used.
  virtual Expr variable(const std::string& name, const Shape& shape, const Initializer& initializer,
                        bool trainable) = 0;
  /// Calls `function`, in which every trainable variable reads as its slot "target": a copy that
  /// starts equal to it and changes only by `Update::move_targets`. No gradient flows through the
  /// result.
  virtual Expr with_target_weights(const std::function<Expr()>& function) = 0;
  /// Calls `function`, whose variables get no gradient from it. Its other inputs still do.
  virtual Expr with_frozen_weights(const std::function<Expr()>& function) = 0;
  /// Writes to a variable when the current phase ends.
  virtual void assign(Expr variable, Expr value) = 0;
  virtual void next_phase() = 0;

  /// Each call, and each run of the graph, draws new f32 numbers: in [0, 1), or standard normal.
  virtual Expr random_uniform(const Shape& shape) = 0;
  virtual Expr random_normal(const Shape& shape) = 0;

  /// In a run with several learners, gives these rows of each, end to end, so that a statistic of a
  /// batch covers the whole of it. No gradient flows through the result.
  virtual Expr of_all_learners(Expr rows) = 0;

 private:
  friend class Expr;
  virtual const TensorType& type_of(int id) const = 0;
};

/// The arguments of an op's gradient function.
struct Backward {
  std::vector<Expr> inputs;
  Attributes attributes;
  Expr output;
  Expr gradient;  ///< The gradient of the loss with respect to the output.
};

}  // namespace troupe

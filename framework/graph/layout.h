#pragma once

#include <deque>
#include <string>
#include <vector>

#include "troupe/graph.h"

namespace troupe {

struct Variable {
  TensorType type() const { return {DType::f32, shape}; }

  std::string name;
  Shape shape;
  Initializer initializer;
  bool trainable = true;
  std::size_t offset = 0;  ///< In floats, and the same in every flat buffer.
  std::size_t end = 0;     ///< Past its padding, where the next variable starts.
  unsigned lane = 0;       ///< Alternates between 0 and 1 by network; see forking.h.
  float bound = 0;         ///< If above 0, each update clips its values to plus or minus this.
  /// Whether updates change only the rows that were looked up. The gradient buffer then lacks it.
  bool is_sparse = false;
};

/// A non-trainable companion of a variable, with its shape.
struct Slot {
  std::string name;  ///< "<variable>/<kind>"
  std::string variable;
  std::string kind;  ///< Also names the flat buffer that holds it.
  float initial = 0;
};

/// Where each variable lies in the flat buffers: one for the weights, one for their gradients and
/// one for each kind of slot. It holds no values, and it only grows.
class Layout {
 public:
  static constexpr const char* kWeights = "weights";
  static constexpr const char* kGradients = "gradients";
  /// The kind of slot that starts as a copy of its variable.
  static constexpr const char* kTarget = "target";

  /// Finds the variable, or adds it at the end. Throws if it exists with another shape.
  const Variable& declare(Variable variable);
  /// Finds the slot, or makes it on the first request.
  const Slot& slot(const Variable& variable, const std::string& kind, float initial);

  /// The variable at an offset, for setting what is found out after its declaration.
  Variable& holder_of(std::size_t offset);

  const Variable& at(std::string_view name) const;
  const std::deque<Variable>& variables() const { return variables_; }
  const std::deque<Slot>& slots() const { return slots_; }
  /// Returns the variables that have a slot of this kind, in layout order.
  std::vector<const Variable*> variables_with(std::string_view kind) const;
  /// Returns the lane of the trainable variable at an offset.
  std::optional<unsigned> lane_at(std::size_t offset) const;
  /// The floats in one flat buffer.
  std::size_t size() const { return variables_.empty() ? 0 : variables_.back().end; }
  /// The number of trainable values.
  std::int64_t parameters() const;

 private:
  std::deque<Variable> variables_;
  std::deque<Slot> slots_;
  std::vector<std::string> networks_;
};

}  // namespace troupe

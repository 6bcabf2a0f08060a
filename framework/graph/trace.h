#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "call_site.h"
#include "layout.h"
#include "op_registry.h"
#include "troupe/graph.h"

namespace troupe {

struct Node {
  enum class Kind : std::uint8_t { input, constant, state, op };

  /// An op that changes state. It runs when its phase ends.
  bool is_effect() const { return op != nullptr && op->signature.returns_void(); }
  bool writes_input(std::size_t index) const {
    return is_effect() && index < op->signature.inputs.size() &&
           op->signature.inputs[index].in_place;
  }
  bool operator==(const Node&) const = default;

  Kind kind;
  TensorType type;
  int phase = 0;
  std::string name;            ///< Names an input, or the flat buffer that holds a state.
  std::size_t offset = 0;      ///< A state's offset in its buffer, in floats.
  std::vector<double> values;  ///< A constant's elements.
  const RegisteredOp* op = nullptr;
  std::vector<int> inputs;
  Attributes attributes;
};

/// A graph as a list of nodes, each after its inputs. Asking twice for the same thing in one phase
/// gives the same node.
class Trace final : public Graph {
 public:
  /// The i64 input that seeds the random ops. Feed a new value for each run.
  static constexpr const char* kRandomKey = "random_key";

  /// Variables that the layout lacks are added to it. Both must outlive the trace.
  Trace(const OpRegistry& ops, Layout& layout, int learners = 1)
      : ops_(&ops), layout_(&layout), learners_(learners) {}
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  Expr call(std::string_view op, const std::vector<Expr>& inputs, Attributes attributes) override;
  Expr constant(TensorType type, std::vector<double> values) override;
  Expr variable(const std::string& name, const Shape& shape, const Initializer& initializer,
                bool trainable) override;
  Expr with_target_weights(const std::function<Expr()>& function) override;
  Expr with_frozen_weights(const std::function<Expr()>& function) override;
  void assign(Expr variable, Expr value) override;
  void next_phase() override { ++phase_; }
  Expr random_uniform(const Shape& shape) override;
  Expr random_normal(const Shape& shape) override;
  Expr of_all_learners(Expr rows) override;

  /// These convert between an expression and the index of its node.
  static int id_of(Expr expr) { return expr.id_; }
  Expr expr_of(int id) { return {*this, id}; }

  /// A value that the host feeds. It keeps its value between runs and belongs to every phase.
  Expr input(const std::string& name, const TensorType& type);
  /// Reads a part of a flat buffer.
  Expr state(const std::string& buffer, std::size_t offset, const Shape& shape);

  /// From now on, an op with a portable form is replaced by that.
  void use_portable_forms() { portable_ = true; }

  /// From now on, `site_of` knows where each node was made.
  void keep_call_sites() { keeps_sites_ = true; }
  /// New nodes are part of this node's gradient, and so take its site.
  void set_differentiating(std::optional<int> id) { differentiating_ = id; }
  CallSite site_of(int id) const { return sites_.contains(id) ? sites_.at(id) : CallSite(); }

  const OpRegistry& ops() const { return *ops_; }
  Layout& layout() const { return *layout_; }
  const std::deque<Node>& nodes() const { return nodes_; }
  /// How many learners run this graph together.
  int learners() const { return learners_; }
  int phase() const { return phase_; }
  Call call_of(const Node& node) const;
  /// Returns the node with this id or, if it is a stop_gradient, the node that it wraps.
  const Node& source_of(int id) const;

 private:
  const TensorType& type_of(int id) const override { return nodes_[id].type; }
  Expr add(Node node);
  /// Runs a check, and adds the line of the user's code to its error.
  template <class Check>
  decltype(auto) checked(Check check) const;
  Expr random(std::string_view op, const Shape& shape);

  const OpRegistry* ops_;
  Layout* layout_;
  int learners_;
  std::deque<Node> nodes_;
  std::multimap<std::size_t, int> ids_by_hash_;
  int phase_ = 0;
  bool reads_targets_ = false;
  bool freezes_ = false;
  bool portable_ = false;
  std::int64_t random_streams_ = 0;
  CallSite origin_ = CallSite::here();
  bool keeps_sites_ = false;
  std::map<int, CallSite> sites_;
  std::optional<int> differentiating_;
};

/// The gradient of the scalar `loss` for each of `sources`, or an empty `Expr` for a source that
/// the loss does not depend on within the current phase.
std::vector<Expr> gradients(Trace& trace, Expr loss, const std::vector<Expr>& sources);

}  // namespace troupe

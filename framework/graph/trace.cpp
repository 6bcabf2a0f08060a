#include "trace.h"

#include <fmt/core.h>

#include <utility>

#include "troupe/error.h"

namespace troupe {

template <class Check>
decltype(auto) Trace::checked(Check check) const {
  try {
    return check();
  } catch (const Error& error) {
    throw Error(error.what() + CallSite::here(origin_).describe());
  }
}

Expr Trace::add(Node node) {
  if (node.kind == Node::Kind::state || node.kind == Node::Kind::op) node.phase = phase_;
  std::size_t hash = std::hash<std::string>{}(node.name) + node.offset + node.phase;
  for (const int input : node.inputs) hash = hash * 31 + input;
  for (auto [match, end] = ids_by_hash_.equal_range(hash); match != end; ++match) {
    Node& known = nodes_[match->second];
    if (known == node && !known.is_effect()) return {*this, match->second};
  }
  const int id = static_cast<int>(nodes_.size());
  ids_by_hash_.emplace(hash, id);
  if (keeps_sites_)
    sites_[id] = differentiating_ ? site_of(*differentiating_) : CallSite::here(origin_);
  nodes_.push_back(std::move(node));
  return {*this, id};
}

Call Trace::call_of(const Node& node) const {
  Call call{.attributes = node.attributes, .output = node.type};
  for (const int input : node.inputs) call.inputs.push_back(nodes_[input].type);
  return call;
}

const Node& Trace::source_of(int id) const {
  const Node& node = nodes_[id];
  return node.op != nullptr && node.op->def.name == "stop_gradient" ? source_of(node.inputs[0])
                                                                    : node;
}

Expr Trace::call(std::string_view op, const std::vector<Expr>& inputs, Attributes attributes) {
  Node node{.kind = Node::Kind::op, .op = &ops_->at(op), .attributes = std::move(attributes)};
  for (const Expr& input : inputs) {
    if (&input.graph() != this) {
      throw Error(fmt::format("op {} was given an expression of another graph", op));
    }
    if (node.writes_input(node.inputs.size()) && nodes_[id_of(input)].kind != Node::Kind::state) {
      throw Error(fmt::format("op {} can only write to a variable or a slot", op));
    }
    node.inputs.push_back(id_of(input));
  }
  Call typed = call_of(node);
  checked([&] { node.op->check(typed); });
  node.type = typed.output;
  if (node.op->weight_bound > 0) {
    const Node& source = source_of(node.inputs[0]);
    if (source.kind == Node::Kind::state && source.name == Layout::kWeights)
      layout_->holder_of(source.offset).bound = node.op->weight_bound;
  }
  if (!portable_ || node.op->def.portable == nullptr) return add(std::move(node));
  portable_ = false;
  const Expr result = node.op->def.portable(inputs, node.attributes);
  portable_ = true;
  if (result.type() != node.type) {
    throw Error(fmt::format("the portable form of op {} gives {}, but the op gives {}", op,
                            to_string(result.type()), to_string(node.type)));
  }
  return result;
}

Expr Trace::constant(TensorType type, std::vector<double> values) {
  if (values.size() != 1 && std::ssize(values) != type.size()) {
    throw Error(fmt::format("{} values do not fill {}", values.size(), to_string(type)));
  }
  return add({.kind = Node::Kind::constant, .type = std::move(type), .values = std::move(values)});
}

Expr Trace::input(const std::string& name, const TensorType& type) {
  for (const Node& node : nodes_) {
    if (node.kind == Node::Kind::input && node.name == name && node.type != type) {
      throw Error(fmt::format("the input {} is {} but is used as {}", name, to_string(node.type),
                              to_string(type)));
    }
  }
  return add({.kind = Node::Kind::input, .type = type, .name = name});
}

Expr Trace::state(const std::string& buffer, std::size_t offset, const Shape& shape) {
  return add(
      {.kind = Node::Kind::state, .type = {DType::f32, shape}, .name = buffer, .offset = offset});
}

Expr Trace::variable(const std::string& name, const Shape& shape, const Initializer& initializer,
                     bool trainable) {
  const Variable& variable = *checked([&] {
    return &layout_->declare({name, shape, initializer, trainable});
  });
  if (!reads_targets_ || !variable.trainable) {
    const Expr weights = state(Layout::kWeights, variable.offset, shape);
    return freezes_ && variable.trainable ? call("stop_gradient", {weights}, {}) : weights;
  }
  layout_->slot(variable, Layout::kTarget, 0);
  return state(Layout::kTarget, variable.offset, shape);
}

Expr Trace::with_target_weights(const std::function<Expr()>& function) {
  const bool before = std::exchange(reads_targets_, true);
  const Expr result = function();
  reads_targets_ = before;
  return call("stop_gradient", {result}, {});
}

Expr Trace::with_frozen_weights(const std::function<Expr()>& function) {
  const bool before = std::exchange(freezes_, true);
  const Expr result = function();
  freezes_ = before;
  return result;
}

void Trace::assign(Expr variable, Expr value) { call("assign", {variable, value}, {}); }

Expr Trace::of_all_learners(Expr rows) {
  // Rows that already stop their gradient stay the same node, which is then computed only once.
  if (&source_of(id_of(rows)) == &nodes_[id_of(rows)]) rows = call("stop_gradient", {rows}, {});
  if (learners_ == 1) return rows;
  return call("stop_gradient", {call("gather_over_learners", {rows}, {{"learners", learners_}})},
              {});
}

Expr Trace::random(std::string_view op, const Shape& shape) {
  return call(op, {input(kRandomKey, {DType::i64, {}})},
              {{"shape", shape}, {"stream", random_streams_++}});
}

Expr Trace::random_uniform(const Shape& shape) { return random("random_uniform", shape); }
Expr Trace::random_normal(const Shape& shape) { return random("random_normal", shape); }

}  // namespace troupe

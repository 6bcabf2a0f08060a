#include "observation_inputs.h"

#include <algorithm>

#include "troupe/layers.h"

namespace troupe {
namespace {

Expr deviation_of(Graph& graph, const NormalizedColumn& column) {
  return graph.variable(column.deviation_name(), {column.width}, filled(column.first_deviation),
                        false);
}

/// The limit guards against values that the statistics have not seen.
Expr normalize(Expr x, const NormalizedColumn& column) {
  Graph& graph = x.graph();
  const Expr mean = graph.variable(column.mean_name(), {column.width}, filled(0), false);
  if (x.dtype() == DType::u8)
    return graph.call("standardize_pixels", {x, mean, 1 / deviation_of(graph, column)}, {});
  const Expr scaled = (column.field ? x - mean : x) / deviation_of(graph, column);
  // A reward, or a sum of a few, is the difference of two returns, so none that was seen passes it.
  static_assert(2 * kLargestReturn <= kLargestInput);
  return clamp(scaled, -kLargestInput, kLargestInput);
}

/// `values` is i32 [rows, elements, frames].
Expr one_hot_features(Expr values, const Space& space) {
  const std::vector<std::int64_t> counts = space.counts();
  std::vector<Expr> parts;
  for (std::int64_t i = 0; i < std::ssize(counts); ++i) {
    Expr indices = slice(values, 1, i, 1);
    if (space.low(i) != 0) indices = cast(cast(indices, DType::f32) - space.low(i), DType::i32);
    parts.push_back(reshape(one_hot(indices, counts[i]), {values.size(0), -1}));
  }
  return concat(parts, 1);
}

/// Numbers the values of all the field's elements in one sequence.
void add_indices(const Space& space, Expr raw, Observations::Field& field) {
  const std::vector<std::int64_t> counts = space.counts();
  std::vector<double> shifts;
  for (std::int64_t i = 0; i < std::ssize(counts); field.vocabulary += counts[i++])
    shifts.push_back(static_cast<double>(field.vocabulary) - space.low(i));
  if (field.vocabulary > 1 << 24)
    throw Error("an embedded field can have up to 2^24 values in all");
  const Expr values = reshape(cast(raw, DType::f32), {raw.size(0), std::ssize(counts), -1});
  const Expr shifted = values + raw.graph().constant({DType::f32, {std::ssize(counts), 1}}, shifts);
  field.indices = cast(reshape(shifted, {raw.size(0), -1}), DType::i32);
}

/// `mask` is empty, or the stacked field that says which entities are present.
Expr presence(Expr entities, Expr mask) {
  const Shape shape{entities.size(0), entities.size(1)};
  if (!mask) return entities.graph().constant({DType::f32, shape}, {1});
  const Expr frames = reshape(cast(mask, DType::f32), {shape[0], shape[1], -1});
  return less(0, abs(reshape(slice(frames, 2, frames.size(2) - 1, 1), shape)));
}

Expr prepare(const Model& model, const Field& field, Expr raw) {
  const std::int64_t rows = raw.size(0);
  const std::int64_t frames = model.env.frame_stack;
  const Space::Kind kind = field.space.kind();
  if (kind == Space::Kind::discrete || kind == Space::Kind::multi_discrete) {
    return one_hot_features(reshape(raw, {rows, -1, frames}), field.space);
  }
  const auto* statistics = model.find_normalized(field.label());
  Expr x = reshape(field.has_pixels() ? raw : cast(raw, DType::f32), {rows, -1});
  if (field.is_set()) x = reshape(x, {rows, raw.size(1), -1});
  if (statistics != nullptr) x = normalize(x, *statistics);
  if (!field.image) return x;
  const Shape& image = *field.image;
  if (const std::int64_t leading = field.leading_channels; leading > 1)
    x = swap_axes(reshape(x, {rows, leading, image[0] * image[1], -1}), 1);
  return reshape(x, {rows, image[0], image[1], image[2] * frames});
}

}  // namespace

ColumnSource inputs_of(Trace& trace, std::int64_t rows, const std::string& prefix) {
  return [&trace, rows, prefix](const Column& column) {
    return trace.input(prefix + column.name, column.rows(rows));
  };
}

Column memory_column(const std::string& name, std::int64_t width) {
  return {"memory/" + name, {DType::f32, {width}}};
}

Observations make_observations(const Model& model, const ColumnSource& per_step,
                               const ColumnSource& per_sequence) {
  Observations observations;
  for (std::size_t i = 0; i < model.env.fields.size(); ++i) {
    const Field& field = model.env.fields[i];
    if (field.is_set_mask) continue;
    const Expr raw = per_step(model.seen[i]);
    const bool discrete = field.space.kind() == Space::Kind::discrete;
    Observations::Field ready{field.name, prepare(model, field, raw),
                              discrete ? field.space.counts()[0] : 0};
    if (field.is_embedded()) add_indices(field.space, raw, ready);
    if (field.is_set())
      ready.present = presence(ready.value,
                               field.mask_field ? per_step(model.seen[*field.mask_field]) : Expr());
    (field.for_critic ? observations.critic_only : observations.fields).push_back(ready);
  }
  if (model.env.mask_size > 0) {
    observations.action_mask = cast(per_step(model.seen[model.env.fields.size()]), DType::f32);
  }
  observations.first = per_step(model.seen[model.first_column]);
  observations.recall = [&model, per_sequence](const std::string& name, std::int64_t width) {
    const Column memory = memory_column(name, width);
    if (std::ranges::count(model.seen, memory.name, &Column::name) == 0) {
      throw Error("the recurrent state " + name + " is used in learning but not in acting");
    }
    return per_sequence(memory);
  };
  observations.remember = [](const std::string&, Expr) {};
  return observations;
}

Expr scale_rewards(const Model& model, Expr rewards) {
  const NormalizedColumn* column = model.return_column();
  return column == nullptr ? rewards : normalize(rewards, *column);
}

Expr in_env_units(const Model& model, Expr values) {
  const NormalizedColumn* column = model.return_column();
  if (column == nullptr) return values;
  const Expr scale = deviation_of(values.graph(), *column);
  // Until there has been a reward, every return is 0.
  return values * reshape(scale * less(scale, kNoScale), {});
}

}  // namespace troupe

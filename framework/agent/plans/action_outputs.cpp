#include "action_outputs.h"

#include "choices.h"

namespace troupe {
namespace {

using NamedOutputs = std::vector<std::pair<Column, Expr>>;

/// A constant with `value_of(space, part)` for each part of the action.
template <class Function>
Expr for_each_part(Graph& graph, const EnvSetup& env, Function value_of) {
  const Space& space = env.spec().action;
  std::vector<double> values(space.type().size());
  for (std::int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = static_cast<double>(std::invoke(value_of, space, i));
  return graph.constant({DType::f32, {std::ssize(values)}}, values);
}

Expr radii(Graph& graph, const EnvSetup& env) {
  return for_each_part(
      graph, env, [](const Space& space, std::int64_t i) { return ActionScale(space, i).radius; });
}

Expr scaled(Expr actions, const EnvSetup& env) {
  const auto center = [](const Space& space, std::int64_t i) {
    return ActionScale(space, i).center;
  };
  return for_each_part(actions.graph(), env, center) + radii(actions.graph(), env) * actions;
}

Column column_for(const char* name, Expr value) {
  return {name, {value.type().dtype, {value.size(1)}}};
}

NamedOutputs of_choices(const Model& model, const DistributionParameters& parameters, Expr mask,
                        Expr temperature, Expr noise) {
  constexpr double kLeastTemperature = 1e-6;
  const std::vector<std::int64_t>& counts = model.env.action_counts;
  const Expr scores =
      parameters.logits ? parameters.logits : in_env_units(model, parameters.q_values);
  const Expr logits = temperature ? scores / maximum(temperature, kLeastTemperature) : scores;
  NamedOutputs outputs;
  const auto add = [&](const char* name, Expr value) {
    outputs.emplace_back(column_for(name, value), value);
  };
  if (noise)
    add("sampled_action", to_env_units(choices_at(logits, counts, mask, noise), model.env));
  add("probabilities", choice_probabilities(logits, counts, mask));
  if (!parameters.logits) add("q_values", scores);
  return outputs;
}

/// Under a tanh, the mean stands for the median, and the deviation for half of the distance between
/// the actions at one deviation on either side.
NamedOutputs of_gaussian(const EnvSetup& env, const DistributionParameters& parameters,
                         Expr temperature, Expr noise) {
  const Expr mean = parameters.mean;
  const Expr own = broadcast_to(parameters.deviation, mean.shape());
  const Expr deviation = temperature ? own * temperature : own;
  const auto squash = [&](Expr x) { return parameters.squashed ? tanh(x) : x; };
  const Expr spread =
      parameters.squashed ? 0.5 * (tanh(mean + deviation) - tanh(mean - deviation)) : deviation;
  NamedOutputs outputs;
  const auto add = [&](const char* name, Expr value) {
    outputs.emplace_back(column_for(name, value), value);
  };
  if (noise) add("sampled_action", to_env_units(squash(mean + deviation * noise), env));
  add("mean", scaled(squash(mean), env));
  add("deviation", radii(mean.graph(), env) * spread);
  return outputs;
}

}  // namespace

Expr to_env_units(Expr actions, const EnvSetup& env) {
  Graph& graph = actions.graph();
  const Expr low = for_each_part(graph, env, &Space::low);
  if (!env.is_continuous()) return cast(cast(actions, DType::f32) + low, DType::i32);
  const Expr values = clamp(scaled(actions, env), low, for_each_part(graph, env, &Space::high));
  if (!env.spec().action.is_mixed()) return values;
  const Expr is_choice = for_each_part(graph, env, &Space::choices);
  const Expr index = cast(where(is_choice, values - low + 0.5, 0), DType::i32);
  return where(is_choice, low + cast(index, DType::f32), values);
}

NamedOutputs distribution_outputs(const Model& model, const DistributionParameters& parameters,
                                  Expr mask, const ColumnSource& inputs, bool tempered) {
  const EnvSetup& env = model.env;
  const bool is_given = env.is_continuous() ? parameters.mean && parameters.deviation
                                            : parameters.logits || parameters.q_values;
  if (!is_given) return {};
  const Expr temperature = tempered ? reshape(inputs({kTemperatureInput}), {-1, 1}) : Expr();
  const Expr noise =
      tempered ? inputs({kNoiseInput, {DType::f32, env.action_type().shape}}) : Expr();
  return env.is_continuous() ? of_gaussian(env, parameters, temperature, noise)
                             : of_choices(model, parameters, mask, temperature, noise);
}

}  // namespace troupe

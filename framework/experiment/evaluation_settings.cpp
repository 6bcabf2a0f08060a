#include "evaluation_settings.h"

#include <nlohmann/json.hpp>

#include "change_rules.h"
#include "config_file.h"
#include "joint_spec.h"
#include "special_options.h"
#include "text.h"

namespace troupe {
namespace {

/// The section "env" with the changes that `given` asks for. A string is another id.
Json changed_env(Json env, const Json& given) {
  Json changes = given.is_string() ? Json{{"id", given}} : given;
  if (!changes.is_object()) return changes;
  env.erase("hello");
  for (const auto& [key, id] : changes.items()) {
    if (!same_name(key, "id") || !id.is_string()) continue;
    if (same_name(id.get<std::string>(), env["id"].get<std::string>())) continue;
    for (const std::string& unfit : keys_not_for(id)) env.erase(unfit);
  }
  lay_over(env, changes);
  return env;
}

/// The keys that were given, with the values that they came to, such as absolute paths.
Json as_resolved(const Json& given, const Json& resolved) {
  if (!given.is_object() || !resolved.is_object()) return resolved;
  Json kept = Json::object();
  for (const auto& [key, value] : given.items()) {
    std::string name = key;
    for (const auto& entry : resolved.items()) {
      if (!resolved.contains(key) && same_name(entry.key(), key)) name = entry.key();
    }
    kept[name] = value.is_null() ? value : as_resolved(value, resolved.value(name, value));
  }
  return kept;
}

/// The run's config keeps only what differs, so that a change of "env" in a resume reaches the
/// evaluations too.
void record_changes(const Options& options, const Options& env, const Json& inherited) {
  const Json &given = *peek(options, "env"), resolved = resolved_section(env);
  Json changes = as_resolved(given.is_string() ? Json{{"id", given}} : given, resolved);
  if (resolved.contains("hello")) changes["hello"] = resolved["hello"];
  for (const char* key : {"python_path", "working_folder"}) {
    if (resolved.contains(key) && resolved[key] != inherited.value(key, Json()))
      changes[key] = resolved[key];
  }
  record_as(options, "env", changes);
}

}  // namespace

EvaluationSettings EvaluationSettings::read(const Options& options, const Options& env_options,
                                            const EnvSetup& trained, const Catalog& catalog,
                                            const ReadingContext& context,
                                            const char* usual_metric) {
  EvaluationSettings settings{
      options.integer("every_steps", 0, {0}, "steps between greedy evaluations; 0 is never")};
  const Options if_on = options.only_if(settings.is_on(), "evaluation.every_steps is above 0");
  settings.episodes = on_change(if_on, change::kRetiresBest)
                          .integer("episodes", 20, {1, 1e6}, "the episodes of one evaluation");
  limit_changes(options, "env", change::kRetiresBest | change::kOnlyLocation);
  const std::optional<Options> env = read_derived_section(
      if_on, "env",
      [&](const Json& given) { return changed_env(resolved_section(env_options), given); },
      "what differs from env in an evaluation, such as its id or options");
  if (env) {
    settings.env = read_env(*env, catalog, context);
    require_same_inputs(trained, "env", *settings.env, *env);
    record_changes(options, *env, resolved_section(env_options));
  }
  if (settings.is_on() && settings.env.value_or(trained).fixed_batch)
    options.refuse("every_steps", "would need another simulator each time; use troupe eval");
  settings.metric =
      on_change(options, change::kRetiresBest)
          .text("metric", usual_metric,
                "what the best checkpoint goes by: a key of the evaluations or, without those, "
                "of the metrics");
  settings.lower_is_better =
      on_change(options, change::kRetiresBest)
          .flag("lower_is_better", false, "whether the best has the lowest of that metric");
  return settings;
}

void EvaluationSettings::require_metric(const Options& options,
                                        const std::vector<std::string>& learning,
                                        const std::vector<const EnvSetup*>& played) const {
  std::vector<std::string> known{"mean_return", "std_return", "mean_length"};
  for (const EnvSetup* each : env ? std::vector{&*env} : played) {
    for (const std::string& key : metric_keys(each->spec())) known.push_back(key);
  }
  if (!is_on()) known.insert(known.end(), learning.begin(), learning.end());
  if (std::ranges::count(known, metric) == 0)
    options.refuse("metric", "cannot be " + excerpt(metric) + suggest(metric, known));
}

}  // namespace troupe

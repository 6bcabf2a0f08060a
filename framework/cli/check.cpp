#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "commands.h"
#include "dry_run.h"
#include "env_check.h"
#include "frozen_policies.h"
#include "game_check.h"
#include "learning_kind.h"
#include "memory_estimate.h"
#include "op_check.h"
#include "opening.h"
#include "placement.h"
#include "progress_display.h"
#include "read_experiment.h"
#include "signals.h"
#include "text.h"
#include "update_program.h"
#include "watchdog.h"

namespace troupe::cli {
namespace {

std::string describe_extent(const Extent& extent) {
  if (extent.width() == 0) return fmt::format("always {:g}", extent.low);
  return fmt::format("from {:g} to {:g}", extent.low, extent.high);
}

const char* describe_reading(const Model& model, const Field& field) {
  const Space::Kind kind = field.space.kind();
  if (kind == Space::Kind::discrete || kind == Space::Kind::multi_discrete) return "read one-hot";
  if (model.find_normalized(field.label()) != nullptr) return "standardised";
  return field.has_pixels() ? "divided by 255" : "read unscaled";
}

/// Elements of very different sizes are the usual reason to normalise, so it names the extremes.
std::string describe_input(const Model& model, const Field& field,
                           const std::vector<Extent>& elements) {
  Extent whole;
  std::vector<std::size_t> varied;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    whole.add(elements[i].low);
    whole.add(elements[i].high);
    if (elements[i].width() > 0) varied.push_back(i);
  }
  std::string text = fmt::format("  input         {} is {}, and is {}\n", field.label(),
                                 describe_extent(whole), describe_reading(model, field));
  if (field.image || varied.empty()) return text;
  if (varied.size() > 1) {
    std::ranges::stable_sort(varied, {}, [&](std::size_t i) { return elements[i].width(); });
    text += fmt::format("{:16}element {} varies most, {}, and element {} least, {}\n", "",
                        varied.back(), describe_extent(elements[varied.back()]), varied.front(),
                        describe_extent(elements[varied.front()]));
  }
  if (varied.size() < elements.size()) {
    text += fmt::format("{:16}{} of its {} elements never varied\n", "",
                        elements.size() - varied.size(), elements.size());
  }
  return text;
}

/// Warns of networks that do not learn, and gives the line of the report.
std::string try_learning(const ExperimentPtr& experiment, const std::string& device) {
  const EnvSetup& env = experiment->model.env;
  if (env.fixed_batch) return "not tried, since a simulator connects only once";
  const auto result = std::make_shared<DryRun>();
  play_with_watchdog(
      env, [=](const EnvHooks& hooks) { *result = try_training(*experiment, device, hooks); });
  const std::string made = with_commas(result->updates);
  if (!result->finished) {
    return fmt::format("{} made before {} s{} ran out; gradients not checked", made,
                       DryRun::kMostSeconds, kind_of(*experiment).plays() ? "" : " or the data");
  }
  for (const std::string& network : result->networks_without_gradient) {
    print_notice(fmt::format(
        "warning: the network {} got no gradient in {} updates; its loss has a weight of 0, or "
        "nothing that it sees or earns has varied, or its inputs are too large for it",
        network, made));
  }
  return made + " made";
}

EnvReport try_out(const Experiment& experiment, const EnvSetup& env, int batch) {
  const auto report = std::make_shared<EnvReport>();
  explain_crashes(env);
  const bool alone = experiment.envs_in_a_process(env) == 1;
  play_with_watchdog(env, [=](const EnvHooks& hooks) {
    const EnvCheck check{.seconds = 0.5, .timed_batch = batch, .alone = alone, .hooks = hooks};
    *report = env.spec().game ? check_game(experiment, env, check) : check_environment(env, check);
  });
  for (const std::string& finding : report->findings)
    print_notice(fmt::format("warning: {}: {}", env.id, finding));
  return *report;
}

/// Tries the first call that learning makes of each op that is not built in.
void check_added_ops(const Experiment& experiment) {
  const Model& model = experiment.model;
  const std::vector<std::string> builtin = keys_of(Catalog().ops()->all());
  std::set<std::string> done(builtin.begin(), builtin.end());
  const UpdateProgram update =
      trace_update(model, experiment.update_envs(), UpdatePart::whole, Packing::tight);
  for (const std::vector<Instruction>& phase : update.lowered.phases) {
    for (const Instruction& each : phase) {
      const Op& op = each.op->def;
      if (each.op->signature.returns_void() || !done.insert(op.name).second) continue;
      if (!row_split_agrees(*model.ops, op, each.call)) {
        throw ConfigError(fmt::format(
            "op {} gives another result in tiles than whole, so its row_split is wrong", op.name));
      }
      for (const int input : find_wrong_gradients(*model.ops, op, each.call)) {
        print_notice(fmt::format(
            "warning: op {}: the gradient for its input {} disagrees with finite differences",
            op.name, input));
      }
    }
  }
}

}  // namespace

int check(const std::string& config, const Overrides& overrides, const Catalog& catalog) {
  const ExperimentPtr experiment =
      read_experiment(with_frozen_settings(with_settings(load_config(config), overrides.all())),
                      catalog, {print_notice});
  require_memory(*experiment);
  frozen_weights(*experiment, print_notice);
  const LearningKind& kind = kind_of(*experiment);
  kind.prepare(*experiment);
  const std::string device = place_learner(*experiment, print_notice);
  const Model& model = experiment->model;
  check_added_ops(*experiment);
  const int batch = kind.plays() ? experiment->actors.envs_each : 1;
  const EnvReport report = try_out(*experiment, model.env, batch);

  std::string text = fmt::format(
      "{} is valid\n"
      "  environment   {}, played at random for {} steps\n"
      "  speed         {} steps/s for one actor's {}, without a network\n"
      "  observations  {}\n"
      "  actions       {}{}\n"
      "  agent         {}, {} parameters, on {}\n"
      "  batch         {}\n"
      "  memory        about {:.0f} MiB for networks and experience\n"
      "  resuming      {}\n",
      config, model.env.id, with_commas(report.steps),
      with_commas(std::llround(report.steps_per_second)), experiment->game() != nullptr ? 1 : batch,
      to_string(model.env.spec().observation), to_string(model.env.spec().action),
      model.env.mask_size > 0 ? ", masked" : "", experiment->agent_type,
      with_commas(model.layout.parameters()), device, kind.describe_batch(*experiment),
      MemoryEstimate(*experiment, experiment->actors.count).process / (1 << 20) + 0.5,
      kind.describe_resume(report.saves));
  for (const GamePolicy& policy : experiment->policies) {
    std::vector<std::string> names;
    for (const int player : policy.players)
      names.push_back(experiment->game()->players[player].name);
    text += fmt::format("  policy        {}{}, for {}\n", policy.name,
                        policy.is_frozen ? " (frozen)" : "", join(names));
  }
  for (std::size_t i = 0; i < report.inputs.size(); ++i)
    text += describe_input(model, model.env.fields[i], report.inputs[i]);
  for (const std::string& line : describe_images(model.env))
    text += fmt::format("  images        {}\n", line);
  text += fmt::format("  rewards       {} a step, {}\n", describe_extent(report.rewards),
                      model.return_column() != nullptr ? "normalised" : "unscaled");
  text += fmt::format("  updates       {}\n", try_learning(experiment, device));
  for (const Task& task : experiment->next_tasks) {
    std::vector<std::string> starts;
    if (task.start_step) starts.push_back("step " + with_commas(*task.start_step));
    if (task.start_return) starts.push_back(fmt::format("a return of {}", *task.start_return));
    text +=
        fmt::format("  next task     {} from {}, played at random for {} steps\n", task.env.id,
                    join(starts, " or "), with_commas(try_out(*experiment, task.env, batch).steps));
  }
  if (const auto& env = experiment->evaluation.env) {
    text += fmt::format("  evaluation    {}, played at random for {} steps\n", env->id,
                        with_commas(try_out(*experiment, *env, batch).steps));
  }
  print_result(text);  // only now, since any of those may have failed
  return 0;
}

}  // namespace troupe::cli

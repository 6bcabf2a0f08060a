#include <fmt/core.h>

#include <cmath>
#include <set>

#include "commands.h"
#include "env_check.h"
#include "experiment.h"
#include "op_check.h"
#include "placement.h"
#include "progress_display.h"
#include "spelling.h"
#include "update_program.h"
#include "watchdog.h"

namespace troupe::cli {
namespace {

std::string describe_batch(const Experiment& experiment) {
  const AgentTraits& traits = experiment.model.traits;
  if (traits.replay) return fmt::format("{} transitions from replay", traits.replay->batch_size);
  if (experiment.data)
    return fmt::format("{} recorded steps, from {} file(s)", experiment.batch_envs(),
                       experiment.data->find_files().size());
  return fmt::format("{} steps x {} environments", traits.rollout_steps, experiment.update_envs());
}

EnvReport try_out(const Experiment& experiment, const EnvSetup& env, int batch) {
  const auto report = std::make_shared<EnvReport>();
  const bool alone = experiment.envs_in_a_process(env) == 1;
  play_with_watchdog(env, [=](const EnvHooks& hooks) {
    *report = check_environment(
        env, {.seconds = 0.5, .timed_batch = batch, .alone = alone, .hooks = hooks});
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
      read_experiment(overrides.applied_to(load_config(config)), catalog, {print_notice});
  experiment->require_memory();
  experiment->require_data();
  const std::string device = place_learner(*experiment, print_notice);
  const Model& model = experiment->model;
  check_added_ops(*experiment);
  model.env.prepare();
  const int batch = experiment->data ? 1 : experiment->actors.envs_each;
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
      with_commas(std::llround(report.steps_per_second)), batch,
      to_string(model.env.spec().observation), to_string(model.env.spec().action),
      model.env.mask_size > 0 ? ", masked" : "", experiment->agent_type,
      with_commas(model.layout.parameters()), device, describe_batch(*experiment),
      experiment->memory_bytes / (1 << 20) + 0.5,
      experiment->data ? "goes on in mid-epoch"
      : report.saves   ? "goes on in mid-episode"
                       : "starts new episodes");
  for (const std::string& line : describe_images(model.env))
    text += fmt::format("  images        {}\n", line);
  for (const Task& task : experiment->next_tasks) {
    text += fmt::format("  next task     {} from step {}, played at random for {} steps\n",
                        task.env.id, with_commas(task.start_step),
                        with_commas(try_out(*experiment, task.env, batch).steps));
  }
  if (const auto& env = experiment->evaluation.env) {
    text += fmt::format("  evaluation    {}, played at random for {} steps\n", env->id,
                        with_commas(try_out(*experiment, *env, batch).steps));
  }
  print_result(text);  // only now, since any of those may have failed
  return 0;
}

}  // namespace troupe::cli

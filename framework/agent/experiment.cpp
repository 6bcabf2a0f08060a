#include "experiment.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "machine.h"
#include "memory_estimate.h"
#include "plugins.h"
#include "special_options.h"
#include "text.h"
#include "update_program.h"

namespace troupe {
namespace {

constexpr std::int64_t kMaxBatchRows = std::int64_t{1} << 30;  // rows are numbered in i32

StopSettings read_stop(const Options& options) {
  return {
      options.optional_integer("steps", {1}, "stop after this many steps"),
      options.optional_number("seconds", {0.001, 1e9}, "stop after training for this long"),
      options.optional_number("mean_return", {}, "stop once the last 100 episodes average this")};
}

DeviceSettings read_cuda(const Options& options) {
  return {
      options.flag("tf32", false, "faster, but rounds the factors of products to 11 bits"),
      options.flag("deterministic", true,
                   "false allows any cuDNN algorithm, so runs do not repeat"),
      options.choice("convolutions", "own", {"own", "cudnn"},
                     "own is our kernels for up to 64 channels, and cuDNN for the rest") == "own"};
}

/// Names those of the keys that this config has.
std::string advice_to_lower(const Experiment& experiment, const std::vector<std::string>& keys) {
  std::vector<std::string> present;
  for (const Declaration& option : experiment.declarations) {
    if (option.condition.empty() && std::ranges::count(keys, option.path) > 0)
      present.push_back(option.path);
  }
  return fmt::format("lower one of {}, or shrink the network", join(present));
}

Periods read_periods(const Options& root) {
  const Options checkpoint = root.section("checkpoint");
  return {.metrics_steps = root.section("metrics").integer("every_steps", 10000, {1},
                                                           "steps between lines of metrics.jsonl"),
          .checkpoint_steps =
              checkpoint.integer("every_steps", 0, {0}, "steps between checkpoints; 0 is never"),
          .checkpoint_seconds =
              checkpoint.number("every_seconds", 60, {0}, "time between checkpoints; 0 is never"),
          .kept_checkpoints = read_count_or_all(
              checkpoint, "keep",
              "how many of the newest to keep under the numbers of their steps, or all")};
}

/// Fewer, and the frames that a stack needs could be gone before it is drawn.
std::int64_t least_buffer(const Experiment& experiment, int members) {
  return 2 * (experiment.model.env.frame_stack + 1) * members * experiment.actors.envs_each;
}

/// Between them, their graphs have every variable.
std::vector<Role> widest_roles(const Experiment& experiment) {
  const DirectedAgent* agent = experiment.model.directed();
  std::vector<Role> roles;
  for (std::int64_t task = 0; task < experiment.tasks(); ++task) {
    roles.push_back({task, agent != nullptr ? agent->widest_variant() : Variant()});
  }
  return roles;
}

std::shared_ptr<const Agent> make_agent(const Registry::AgentMaker& make, const Options& root,
                                        const EnvSetup& env) {
  try {
    return make({root.section("agent"), root.section("network"), env.spec(),
                 env.smallest_image_side(),
                 peek_flag(root.section("normalize"), "rewards") == false});
  } catch (const ConfigError& error) {
    // An agent names the action space as Troupe has it, which the user may never have written.
    std::string message = error.what();
    const std::string ours = to_string(env.spec().action);
    const std::size_t at = message.find(ours);
    if (at == std::string::npos || env.declared_actions.empty()) throw;
    throw ConfigError(message.replace(at, ours.size(), env.declared_actions));
  }
}

/// The environment is read first, since the network's defaults follow from it.
Convolutions convolutions_in(const Options& network) {
  const Json *type = peek(network, "type"), *layers = peek(network, "layers");
  if (type == nullptr || !type->is_string()) return Convolutions::if_there_is_an_image;
  const auto is = [&](const char* name) { return same_name(trim(type->get<std::string>()), name); };
  const bool only_dense =
      is("layers") && layers != nullptr && json_text(*layers).find("conv") == std::string::npos;
  return is("mlp") || only_dense ? Convolutions::none : Convolutions::asked_for;
}

Experiment read_options(ConfigReader& reader, const Catalog& known, ReadingContext context) {
  const Options root = reader.root();
  const auto seed = root.integer("seed", 1, {0}, "fixes the first weights and all randomness");
  const std::string device =
      read_device(root, "auto", "where the learner runs: auto, cpu, cuda or cuda:N");
  const DeviceSettings cuda = read_cuda(root.section("cuda"));
  const auto threads = root.integer("threads", usable_cores(), {1, 1024},
                                    "how many threads compute; by default the usable cores");
  const Catalog catalog = with_configured_plugins(root, known, context);
  const StopSettings stop = read_stop(root.section("stop"));
  reader.set_schedule_steps(stop.steps);
  context.convolutions = convolutions_in(root.section("network"));
  EnvSetup env = read_env(root.section("env"), catalog, context);
  const std::optional<int> fixed_batch = env.fixed_batch;

  const Options agent_options = root.section("agent");
  const std::string type =
      agent_options.choice("type", "", keys_of(catalog.agents()), "the algorithm");
  const std::shared_ptr<const Agent> agent = make_agent(catalog.agents().at(type).make, root, env);
  const AgentTraits traits = agent->traits();
  const bool is_directed = dynamic_cast<const DirectedAgent*>(agent.get()) != nullptr;
  // A later task would otherwise begin at a rate that is nearly spent.
  const Json* later = peek(root, "next_tasks");
  const bool rate_falls = traits.learning_rate_falls && (later == nullptr || later->empty());
  const Optimizer optimizer(root.section("optimizer"),
                            {traits.optimizer, traits.learning_rate, traits.clip_norm, rate_falls});
  Experiment experiment{.seed = seed,
                        .device = device,
                        .cuda = cuda,
                        .threads = static_cast<int>(threads),
                        .stop = stop,
                        .agent_type = type,
                        .model = {catalog.ops(), std::move(env), agent, traits, optimizer}};
  // Apart, since g++ 12 destroys the model twice if a later initializer throws.
  experiment.actors = traits.recorded_batch_size
                          ? reading_actor(root.section("actors"), *traits.recorded_batch_size)
                          : read_actors(root.section("actors"), traits, fixed_batch, !is_directed);
  experiment.every = read_periods(root);
  experiment.averaging = WeightAverage::Settings::read(root.section("swa"));
  const bool from_rollouts = !traits.replay && !traits.recorded_batch_size;
  experiment.next_tasks =
      read_next_tasks(root.only_if(from_rollouts, "the agent learns from rollouts"),
                      experiment.model.env, catalog, context);
  if (experiment.has_roles() && experiment.actors.sync == Sync::pipelined) {
    root.section("actors").refuse(
        "sync", "must be lockstep or async with " + (is_directed ? type : "next_tasks"));
  }
  const auto if_recorded = [&](const char* section) {
    return root.section(section).only_if(traits.recorded_batch_size.has_value(),
                                         "the agent learns from recorded steps");
  };
  const DataSettings data = DataSettings::read(if_recorded("data"), experiment.model.env, threads);
  experiment.stop.epochs = if_recorded("stop").optional_integer(
      "epochs", {1}, "stop after this many passes over the data");
  if (traits.recorded_batch_size) {
    experiment.data = data;
    if (stop.mean_return) root.section("stop").refuse("mean_return", "needs an agent that plays");
  }
  experiment.evaluation = EvaluationSettings::read(root.section("evaluation"), root.section("env"),
                                                   experiment.model.env, catalog, context);
  return experiment;
}

}  // namespace

Model Experiment::model_in(const Role& role) const {
  Model copy = model;
  copy.env = env_of(role.task);
  copy.take_role(role);
  return copy;
}

std::vector<const EnvSetup*> Experiment::all_envs() const {
  std::vector<const EnvSetup*> envs{&model.env};
  for (const Task& task : next_tasks) envs.push_back(&task.env);
  if (evaluation.env) envs.push_back(&*evaluation.env);
  return envs;
}

int Experiment::envs_in_a_process(const EnvSetup& env) const {
  if (env.fixed_batch) return *env.fixed_batch;
  // Learning from records plays none, so only a built-in one is known to bear company.
  if (data) return env.in_process && !env.isolate ? actors.envs_each : 1;
  return actors.envs_each * (env.in_process ? std::max(actors.count, 1) : 1);
}

std::vector<std::string> Experiment::weight_keys() const {
  std::vector<std::string> keys{"network", "env.frame_stack", "env.layout",
                                "normalize.observations", "normalize.images"};
  if (std::ranges::any_of(model.normalized, [](const auto& column) { return bool(column.field); }))
    keys.emplace_back("normalize.form");
  for (const std::string& option : model.traits.weight_options) keys.push_back("agent." + option);
  return keys;
}

void Experiment::require_memory() const {
  const auto usable = static_cast<double>(usable_memory_bytes());
  if (memory_bytes <= usable) return;
  throw ConfigError(fmt::format(
      "{}: training needs about {:.1f} GiB of memory, and {:.1f} GiB is the limit here; {}", source,
      memory_bytes / (1 << 30), usable / (1 << 30),
      advice_to_lower(
          *this, {"actors.count", "actors.envs_each", "agent.rollout_steps", "agent.buffer_size",
                  "agent.batch_size", "data.min_after_dequeue", "data.capacity"})));
}

void Experiment::require_actors() const {
  if (actors.count > 0) return;
  throw ConfigError(
      source +
      ": actors.count is 0, so nobody would play; raise it, or take workers with --listen");
}

void Experiment::require_room(int members) const {
  const auto refuse = [&](const std::string& reason) {
    throw Error(fmt::format("the learner has no room for {} actors in all: {}", members, reason));
  };
  if (members > ActorSettings::kMostActors) {
    refuse(fmt::format("the limit is {}", ActorSettings::kMostActors));
  }
  if (actors.with(members).rollouts_per_batch * rollout_rows() > kMaxBatchRows) {
    refuse("a batch would be over the limit of 2^30 steps");
  }
  if (model.traits.replay && model.traits.replay->buffer_size < least_buffer(*this, members)) {
    refuse(fmt::format("agent.buffer_size would have to be {}", least_buffer(*this, members)));
  }
  const MemoryEstimate memory(*this, members);
  const double bytes = memory.learner + memory.actor * actors.count;
  if (bytes > static_cast<double>(usable_memory_bytes())) {
    refuse(fmt::format("it would need about {:.1f} GiB of memory", bytes / (1 << 30)));
  }
}

void Experiment::require_data() const {
  if (!data) return;
  try {
    std::vector<std::byte> rows;
    for (const std::string& file : data->find_files()) {
      rows.clear();
      StepReader(file, model.env, data->features).read(1, rows);
    }
  } catch (const Error& error) {
    throw ConfigError(error.what());
  }
}

std::vector<Declaration> declared_options(const Config& config, const Catalog& catalog) {
  ConfigReader reader(config);
  try {
    const Experiment experiment = read_options(reader, catalog, {});
    NormalizeSettings::read(reader.root(), experiment.model.env, experiment.model.traits);
  } catch (const ConfigError&) {  // what came before it is declared all the same
  }
  return reader.declarations();
}

ExperimentPtr read_experiment(const Config& config, const Catalog& catalog,
                              const ReadingContext& context, const std::optional<Role>& only_role) {
  if (config.json().contains("config") && !config.json().contains("env")) {
    throw ConfigError(config.source() + " looks like a sweep's file, which is for troupe sweep");
  }
  ConfigReader reader(config);
  auto experiment = std::make_shared<Experiment>(read_options(reader, catalog, context));
  Model& model = experiment->model;
  const NormalizeSettings normalize =
      NormalizeSettings::read(reader.root(), model.env, model.traits);
  reader.reject_leftovers();

  if (experiment->stop.count() == 0) {
    reader.fail("stop", fmt::format("needs at least one of steps, seconds and {}",
                                    experiment->data ? "epochs" : "mean_return"));
  }
  if (experiment->batch_envs() >
      kMaxBatchRows / std::max<std::int64_t>(model.traits.rollout_steps, 1)) {
    reader.fail("actors", "and agent.rollout_steps make a batch over the limit of 2^30 steps");
  }
  const std::int64_t least = least_buffer(*experiment, experiment->actors.count);
  if (model.traits.replay && model.traits.replay->buffer_size < least) {
    reader.fail("agent.buffer_size",
                fmt::format("must be at least {} for so many environments", least));
  }
  try {
    model.complete(normalize, experiment->update_envs(),
                   only_role ? std::vector{*only_role} : widest_roles(*experiment));
    if (experiment->averaging) WeightAverage::add_slots(model.layout);
    const MemoryEstimate memory(*experiment, experiment->actors.count);
    experiment->memory_bytes = memory.learner + memory.actor * experiment->actors.count;
  } catch (const NotOneUpdate& error) {
    reader.fail("actors.send", fmt::format("cannot be gradients: {}", error.what()));
  } catch (const Error& error) {
    reader.fail("network",
                fmt::format("and agent {} do not fit {}, which has {}: {}", experiment->agent_type,
                            model.env.id, model.env.describe_spaces(), error.what()));
  }
  experiment->evaluation.require_metric(reader.root().section("evaluation"), model.metrics,
                                        experiment->all_envs());
  experiment->source = config.source();
  experiment->resolved = reader.resolved();
  experiment->declarations = reader.declarations();
  experiment->cuda.memory_advice =
      advice_to_lower(*experiment, {"actors.count", "actors.envs_each", "agent.rollout_steps",
                                    "agent.minibatch_size", "agent.batch_size"}) +
      (experiment->actors.device == "cpu" ? "" : ", or set actors.device=cpu");
  experiment->schedules = reader.schedules();
  for (const auto& [key, schedule] : experiment->schedules) {
    if (key == "optimizer.learning_rate" && schedule.to == 0 && !schedule.is_constant() &&
        schedule.curve != Schedule::Curve::cyclic)
      experiment->stop.rate_is_zero = schedule.steps;
  }
  return experiment;
}

}  // namespace troupe

#include "read_experiment.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "change_rules.h"
#include "data_section.h"
#include "initializers.h"
#include "machine.h"
#include "option_schedules.h"
#include "plugins.h"
#include "roles.h"
#include "special_options.h"
#include "text.h"
#include "update_program.h"

namespace troupe {
namespace {

StopSettings read_stop(const Options& options) {
  return {
      options.optional_integer("steps", {1}, "stop after this many steps"),
      options.optional_number("seconds", {0.001, 1e9}, "stop after training for this long"),
      options.optional_number("mean_return", {}, "stop once the last 100 episodes average this")};
}

DeviceSettings read_cuda(const Options& options) {
  const bool tf32 =
      options.flag("tf32", false, "faster, but rounds the factors of products to 11 bits");
  const bool bf16 = options.flag("bf16", false, "rounds them to 8 bits; the weights stay f32");
  return {
      bf16   ? Precision::bf16
      : tf32 ? Precision::tf32
             : Precision::f32,
      options.flag("deterministic", true,
                   "false allows any cuDNN algorithm, so runs do not repeat"),
      options.choice("convolutions", "own", {"own", "cudnn"},
                     "own is our kernels for up to 64 channels, and cuDNN for the rest") == "own"};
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
              "how many of the newest to keep under the numbers of their steps, or all"),
          .logs_variables = root.section("metrics").flag(
              "variables", false,
              "also log each variable's gradient norm and histograms, for TensorBoard")};
}

/// The sections that each policy has of its own.
struct PolicyOptions {
  Options agent, network, optimizer, normalize;
};

std::shared_ptr<const Agent> make_agent(const Registry::AgentMaker& make,
                                        const PolicyOptions& options, const EnvSetup& env) {
  // Hindsight gives rewards that no actor may have seen, so nothing could tell their scale.
  const bool raw_rewards = !peek_flag(options.normalize, "rewards")
                                .value_or(!HindsightSettings::is_asked_for(options.agent));
  try {
    return make({options.agent, options.network, env.spec(), env.smallest_image_side(), raw_rewards,
                 std::ranges::any_of(env.fields, &Field::for_critic)});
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

/// Gives the agent's type, and its model before tracing. With `rate_holds`, it has no falling
/// default.
std::pair<std::string, Model> read_model(const PolicyOptions& options, const Catalog& catalog,
                                         EnvSetup env, bool rate_holds) {
  const std::string type = on_change(options.agent, change::kRefused)
                               .choice("type", "", keys_of(catalog.agents()), "the algorithm");
  const std::shared_ptr<const Agent> agent =
      make_agent(catalog.agents().at(type).make, options, env);
  AgentTraits traits = agent->traits();
  const Options with_replay =
      options.agent.only_if(traits.replay.has_value(), "the agent has replay");
  const std::optional<HindsightSettings> hindsight = HindsightSettings::read(with_replay);
  if (hindsight) {
    if (const auto reason = HindsightSettings::unfit_because(env))
      options.agent.refuse("her", *reason);
    traits.normalize_rewards = false;
  }
  const std::int64_t sequence_steps =
      traits.replay
          ? options.agent.integer("sequence_steps", 16, {1, 4096},
                                  "with a memory, the steps of each sequence that is drawn")
          : traits.sequence_steps.value_or(traits.rollout_steps);
  const Optimizer optimizer(options.optimizer,
                            {traits.optimizer, traits.learning_rate, traits.clip_norm,
                             traits.learning_rate_falls && !rate_holds, traits.adam_epsilon});
  return {type, Model{catalog.ops(), std::move(env), agent, traits, optimizer,
                      read_initializer(options.network), sequence_steps, hindsight}};
}

/// The step from which no policy learns any more. A run whose rates were always 0 has none.
std::optional<std::int64_t> end_of_learning(const Experiment& experiment) {
  std::int64_t end = experiment.model.optimizer.end_of_learning();
  for (const GamePolicy& policy : experiment.policies) {
    if (policy.experiment && policy.frozen_run.empty())
      end = std::max(end, policy.experiment->model.optimizer.end_of_learning());
  }
  return end > 0 && end < INT64_MAX ? std::optional(end) : std::nullopt;
}

void complete_model(Experiment& experiment, const NormalizeSettings& normalize,
                    const std::optional<Role>& only_role);

/// Reads a policy other than the main one. `inherited` is the config as it was given.
ExperimentPtr read_other_policy(const Experiment& main, const PolicyGroup& group,
                                const Options& own, const Config& inherited, const Catalog& catalog,
                                const ReadingContext& context) {
  const auto section = [&](std::size_t index, unsigned effects = 0) {
    const auto& [name, stands_alone_with] = kPolicySections.at(index);
    return read_inherited_section(on_change(own, effects), name, inherited.given(name),
                                  stands_alone_with);
  };
  const PolicyOptions options{section(0), section(1, change::kWeights), section(2),
                              section(3, change::kRefusedAfterCheckpoint | change::kRetiresBest)};
  EnvSetup env = view_of_player(main.model.env, group.players[0]);
  read_layouts(env, own, convolutions_in(options.network), context.has_trained || context.permits,
               context.run_config.get());
  const auto experiment = std::make_shared<Experiment>(main);
  std::tie(experiment->agent_type, experiment->model) =
      read_model(options, catalog, std::move(env), false);
  const Model& model = experiment->model;
  if (as_directed(*model.agent) != nullptr ||
      (model.traits.recorded_batch_size && !group.is_frozen))
    options.agent.refuse("type", "must be an agent that plays and has no director");
  experiment->actors.players = static_cast<int>(group.players.size());
  experiment->policies.clear();
  experiment->averaging.reset();
  if (group.is_frozen) experiment->actors.send_gradients = false;
  const std::int64_t least = least_replay_size(*experiment, main.actors.count);
  if (model.traits.replay && !group.is_frozen && model.traits.replay->buffer_size < least)
    options.agent.refuse("buffer_size",
                         fmt::format("must be at least {} for so many players", least));
  // A delivery that comes too late is dropped whole, which would tear a replay buffer's sequences.
  if (!group.is_frozen && main.actors.sync == Sync::async &&
      model.traits.replay.has_value() != main.model.traits.replay.has_value())
    options.agent.refuse("type",
                         "and the main policy's differ in using replay, so set actors.sync to "
                         "lockstep or pipelined");
  const NormalizeSettings normalize =
      NormalizeSettings::read(options.normalize, options.network, model.env, model.traits);
  try {
    complete_model(*experiment, normalize, std::nullopt);
  } catch (const Error& error) {
    own.refuse("network", fmt::format("and agent {} do not fit {}: {}", experiment->agent_type,
                                      model.env.describe_spaces(), error.what()));
  }
  return experiment;
}

void read_policies(Experiment& experiment, const Options& root, const Config& inherited,
                   const Catalog& catalog, const ReadingContext& context) {
  const GameSpec* game = experiment.game();
  if (game == nullptr) {
    read_verbatim(root.only_if(false, "the environment is a game"), "policies", Json::object(),
                  "by name, groups of players that share a policy, with its own settings");
    experiment.self_play = SelfPlaySettings::read(root, nullptr, {});
    return;
  }
  if (!experiment.next_tasks.empty()) root.refuse("next_tasks", "cannot be games");
  if (experiment.model.traits.recorded_batch_size)
    root.section("agent").refuse("type", "must be an agent that plays");
  const std::vector<PolicyGroup> groups = group_players(*game, root);
  experiment.actors.players = static_cast<int>(groups[0].players.size());
  for (const PolicyGroup& group : groups) {
    const Options own =
        on_change(root.section("policies").section(group.name), change::kRefusedAfterCheckpoint);
    GamePolicy policy{group};
    read_names(own, "players", "who plays with it; * stands for any text");
    Json names = Json::array();
    for (const int player : group.players) names.push_back(game->players[player].name);
    record_as(own, "players", names);
    const Options frozen = own.only_if(group.is_frozen, "the policy is frozen");
    for (const std::string& run :
         frozen.paths("frozen", "the run whose weights it has, which do not learn"))
      policy.frozen_run = run;
    policy.frozen_weights = frozen.text("weights", "last", "which weights of that run");
    if (!experiment.policies.empty())
      policy.experiment = read_other_policy(experiment, group, own, inherited, catalog, context);
    experiment.policies.push_back(std::move(policy));
  }
  experiment.self_play = SelfPlaySettings::read(root, game, groups[0].players);
  const bool several_learn = std::ranges::count(groups, false, &PolicyGroup::is_frozen) > 1;
  if (several_learn && experiment.self_play)
    root.refuse("self_play", "needs all other policies to be frozen");
  if (several_learn && (experiment.actors.send_gradients || context.group))
    root.refuse("policies",
                "has several that learn, which needs one learner and actors that send rollouts");
  if (experiment.actors.own_variants && (groups.size() > 1 || experiment.self_play))
    root.section("agent").refuse("type",
                                 "has a director, so all players must share it, without self_play");
}

void read_recorded_steps(Experiment& experiment, const Options& root) {
  const AgentTraits& traits = experiment.model.traits;
  const bool has_demonstrations = traits.replay && peek(root, "data") != nullptr;
  const DataSettings data = read_data(
      root.section("data").only_if(traits.recorded_batch_size || has_demonstrations,
                                   "the agent learns from recorded steps, or has replay"),
      experiment.model.env, experiment.threads, traits.recorded_rewards || has_demonstrations);
  experiment.stop.epochs =
      root.section("stop")
          .only_if(traits.recorded_batch_size.has_value(), "the agent learns from recorded steps")
          .optional_integer("epochs", {1}, "stop after this many passes over the data");
  if (has_demonstrations) {
    if (experiment.game() != nullptr) root.refuse("data", "cannot hold the steps of a game");
    experiment.demonstrations = data;
  } else if (traits.recorded_batch_size) {
    experiment.data = data;
    if (experiment.stop.mean_return)
      root.section("stop").refuse("mean_return", "needs an agent that plays");
  }
}

Experiment read_options(ConfigReader& reader, const Config& inherited, const Catalog& known,
                        ReadingContext context) {
  const Options root = reader.root();
  const auto seed = on_change(root, change::kRefusedAfterCheckpoint | change::kRetiresBest)
                        .integer("seed", 1, {0}, "fixes the first weights and all randomness");
  const std::string device = read_device(on_change(root, change::kFollowsMachine), "auto",
                                         "where the learner runs: auto, cpu, cuda or cuda:N");
  const DeviceSettings cuda = read_cuda(root.section("cuda"));
  const auto threads = on_change(root, change::kFollowsMachine)
                           .integer("threads", usable_cores(), {1, 1024},
                                    "how many threads compute; by default the usable cores");
  const Catalog catalog = with_configured_plugins(root, known, context);
  const StopSettings stop = read_stop(root.section("stop"));
  reader.set_schedule_steps(stop.steps);
  context.convolutions = convolutions_in(root.section("network"));
  context.main_player = [&](const GameSpec& game) {
    return group_players(game, root)[0].players[0];
  };
  EnvSetup env = read_env(root.section("env"), catalog, context);

  // A later task would otherwise begin at a rate that is nearly spent.
  const Json* later = peek(root, "next_tasks");
  auto [type, model] =
      read_model({root.section("agent"), on_change(root, change::kWeights).section("network"),
                  root.section("optimizer"), root.section("normalize")},
                 catalog, std::move(env), later != nullptr && !later->empty());
  AgentTraits traits = model.traits;
  const bool is_directed = as_directed(*model.agent) != nullptr;
  Experiment experiment{.seed = seed,
                        .device = device,
                        .cuda = cuda,
                        .threads = static_cast<int>(threads),
                        .stop = stop,
                        .agent_type = type,
                        .model = std::move(model)};
  experiment.next_tasks =
      read_next_tasks(root.only_if(!traits.recorded_batch_size, "the agent plays"),
                      experiment.model.env, catalog, context);
  if (!experiment.next_tasks.empty() && traits.sync == "pipelined") traits.sync = "lockstep";
  // Apart, since g++ 12 destroys the model twice if a later initializer throws.
  experiment.actors =
      traits.recorded_batch_size
          ? reading_actor(root.section("actors"), *traits.recorded_batch_size)
          : read_actors(root.section("actors"), traits, &experiment.model.env, !is_directed);
  experiment.actors.own_variants = is_directed;
  experiment.every = read_periods(root);
  experiment.averaging = WeightAverage::Settings::read(root.section("swa"));
  for (const Task& task : experiment.next_tasks) {
    if (const auto reason =
            experiment.model.hindsight ? HindsightSettings::unfit_because(task.env) : std::nullopt)
      root.section("agent").refuse("her", *reason);
  }
  if (experiment.has_roles() && experiment.actors.sync == Sync::pipelined) {
    root.section("actors").refuse(
        "sync", "must be lockstep or async with " + (is_directed ? type : "next_tasks"));
  }
  read_recorded_steps(experiment, root);
  read_policies(experiment, root, inherited, catalog, context);
  experiment.evaluation = EvaluationSettings::read(
      root.section("evaluation"), root.section("env"), experiment.model.env, catalog, context,
      experiment.self_play ? "self_play/rating" : "mean_return");
  experiment.evaluation.bound_follows_training = experiment.evaluation.isolates_lone_env =
      !experiment.data;
  return experiment;
}

NormalizeSettings read_normalize(const Options& root, const Model& model) {
  return NormalizeSettings::read(
      on_change(root, change::kRefusedAfterCheckpoint | change::kRetiresBest).section("normalize"),
      root.section("network"), model.env, model.traits);
}

/// The agent's update cannot be split into a gradient and its application.
class NotOneUpdate : public ConfigError {
 public:
  using ConfigError::ConfigError;
};

/// Throws unless the agent's update suits the kind of learning that the config asks for.
void require_suitable_update(const Experiment& experiment) {
  const Model& model = experiment.model;
  const auto traced = [&](UpdatePart part) {
    return trace_update(model, experiment.actors.streams_each(), part, Packing::tight);
  };
  if (experiment.data && !model.traits.recorded_rewards) {
    const UpdateProgram update = traced(UpdatePart::whole);
    if (!update.bootstraps.empty())
      throw Error("recorded steps have no next step, unless the agent sets recorded_rewards");
    for (const char* unrecorded : {"reward", "terminated", "truncated", "log_prob"}) {
      if (update.lowered.inputs.contains(unrecorded))
        throw Error("a batch of recorded steps has only observations and actions");
    }
  }
  if (experiment.data && (model.learns_from_log_probs || !model.kept_outputs.empty()))
    throw Error("recorded steps have no log-probabilities or outputs");
  if (!experiment.actors.send_gradients) return;
  const UpdateProgram update = traced(UpdatePart::gradient_only);
  const auto is_plain = [](const UpdateProgram::Loop& loop) {
    return loop.units == 0 && (!loop.is_periodic() || loop.stages[0].updates == 0);
  };
  if (update.updates() != 1 || !std::ranges::all_of(update.loops, is_plain))
    throw NotOneUpdate(experiment.agent_type + " does not make one update from each batch");
}

/// An agent declares the effects of its options in its traits.
ChangeRules with_rules_of_models(ChangeRules rules, const Experiment& experiment) {
  for (std::size_t i = 0; i < std::max<std::size_t>(experiment.policies.size(), 1); ++i) {
    const std::string prefix = i == 0 ? "" : "policies." + experiment.policies[i].name + ".";
    const AgentTraits& traits = experiment.of_policy(i).model.traits;
    for (const std::string& option : traits.weight_options)
      rules.declare(fmt::format("{}agent.{}", prefix, option), change::kWeights);
    for (const std::string& option : traits.initial_options)
      rules.declare(fmt::format("{}agent.{}", prefix, option), change::kOnlyFirstValue);
    // Any agent may read these two. Trained weights mean the same whatever they are.
    for (const char* key : {"network.initial_std", "network.min_std"})
      rules.declare(prefix + key, change::kRefusedAfterCheckpoint);
  }
  return rules;
}

void share_among_learners(Experiment& experiment, const std::shared_ptr<LearnerGroup>& group,
                          const Options& root) {
  experiment.group = group;
  experiment.actors.learners = {group->rank(), group->size()};
  experiment.model.learners = group->size();
  if (experiment.data) experiment.data->reproducible = true;  // so that all read the same batches
  if (experiment.actors.own_variants)
    root.section("agent").refuse("type", "has a director, so it cannot have several learners");
  const std::optional<ReplaySettings>& replay = experiment.model.traits.replay;
  if (replay && replay->batch_size % group->size() != 0) {
    root.section("agent").refuse(
        "batch_size",
        fmt::format("must be a multiple of {}, as the learners divide it", group->size()));
  }
}

void settle_on_device(Experiment& experiment, const Options& actors) {
  for (const Task& task : experiment.next_tasks) {
    if (const auto reason = task.env.not_resident_because()) actors.refuse("resident", *reason);
  }
  experiment.model.final_rows = experiment.actors.envs_each;
}

void complete_model(Experiment& experiment, const NormalizeSettings& normalize,
                    const std::optional<Role>& only_role) {
  const AgentTraits& traits = experiment.model.traits;
  if (traits.replay && traits.recorded_batch_size)
    throw Error("it asks for both replay and recorded steps");
  TraceSettings settings{normalize, only_role ? std::vector{*only_role} : widest_roles(experiment),
                         experiment.actors.envs_each, experiment.update_envs()};
  const bool unrelated_steps = traits.replay || traits.recorded_batch_size;
  if (traits.recorded_batch_size) settings.no_memory_because = "it learns from unrelated steps";
  if (experiment.demonstrations) settings.no_memory_because = "its demonstrations have no states";
  settings.normalize.swaps_goals = experiment.model.hindsight.has_value();
  if (experiment.actors.own_variants) {
    if (unrelated_steps) throw Error("it has a director, so it must learn from rollouts");
    settings.no_memory_because = "its network changes within episodes";
    // What a director keeps of a task means nothing without that task's statistics.
    settings.normalize.for_each_task = true;
  }
  // In a game, a player's step can wait for its end until a later round.
  experiment.model.on_policy =
      experiment.actors.sync == Sync::lockstep && !unrelated_steps && experiment.game() == nullptr;
  experiment.model = trace_model(experiment.model, settings);
  if (experiment.demonstrations)
    experiment.demonstrations->discounting = experiment.model.discounting();
  if (experiment.data && traits.recorded_rewards)
    experiment.data->discounting = experiment.model.discounting();
  if (experiment.averaging) WeightAverage::add_slots(experiment.model.layout);
  require_suitable_update(experiment);
}

}  // namespace

std::vector<Declaration> declared_options(const Config& config, const Catalog& catalog) {
  ConfigReader reader(config);
  try {
    const Experiment experiment = read_options(reader, config, catalog, {});
    read_normalize(reader.root(), experiment.model);
  } catch (const ConfigError&) {  // what came before it is declared all the same
  }
  return reader.declarations();
}

ExperimentPtr read_experiment(const Config& config, const Catalog& catalog,
                              const ReadingContext& context, const std::optional<Role>& only_role) {
  if (config.json().contains("config") && !config.json().contains("env")) {
    throw ConfigError(config.source() + " looks like a sweep's file, which is for troupe sweep");
  }
  const Config on_top = with_main_policy_on_top(with_tasks_for_schedules(config));
  ConfigReader reader(on_top);
  auto experiment = std::make_shared<Experiment>(read_options(reader, config, catalog, context));
  const Model& model = experiment->model;
  const NormalizeSettings normalize = read_normalize(reader.root(), model);
  reader.reject_leftovers();
  if (context.group) share_among_learners(*experiment, context.group, reader.root());
  if (experiment->actors.resident) settle_on_device(*experiment, reader.root().section("actors"));

  if (experiment->stop.count() == 0) {
    reader.fail("stop", fmt::format("needs at least one of steps, seconds and {}",
                                    experiment->data ? "epochs" : "mean_return"));
  }
  if (std::int64_t{experiment->actors.rollouts_per_batch} * experiment->actors.streams_each() >
      kMaxBatchRows / std::max<std::int64_t>(model.traits.rollout_steps, 1)) {
    reader.fail("actors", "and agent.rollout_steps make a batch over the limit of 2^30 steps");
  }
  const std::int64_t least = least_replay_size(*experiment, experiment->actors.count);
  if (model.traits.replay && model.traits.replay->buffer_size < least) {
    reader.fail("agent.buffer_size",
                fmt::format("must be at least {} for so many environments", least));
  }
  try {
    complete_model(*experiment, normalize, only_role);
  } catch (const NotOneUpdate& error) {
    reader.fail("actors.send", fmt::format("cannot be gradients: {}", error.what()));
  } catch (const Error& error) {
    reader.fail("network",
                fmt::format("and agent {} do not fit {}, which has {}: {}", experiment->agent_type,
                            model.env.id, model.env.describe_spaces(), error.what()));
  }
  try {
    if (!only_role) model.optimizer.require_scopes_in(model.layout);
  } catch (const Error& error) {
    reader.fail("optimizer.scopes", error.what());
  }
  constexpr std::size_t kMostMemories = detail::ResidentStep::kMostMemories;
  if (experiment->actors.resident && model.seen.size() > model.first_column + 1 + kMostMemories)
    reader.fail("actors.resident", fmt::format("takes at most {} recurrent states", kMostMemories));
  experiment->evaluation.require_metric(reader.root().section("evaluation"), model.metrics,
                                        experiment->all_envs());
  experiment->source = config.source();
  experiment->resolved = reader.resolved();
  experiment->declarations = reader.declarations();
  experiment->change_rules = with_rules_of_models(reader.change_rules, *experiment);
  experiment->cuda.memory_advice =
      advice_to_lower(*experiment, {"actors.count", "actors.envs_each", "agent.rollout_steps",
                                    "agent.minibatch_size", "agent.batch_size"}) +
      (experiment->actors.device == "cpu" ? "" : ", or set actors.device=cpu");
  for (GamePolicy& policy : experiment->policies) {
    if (!policy.experiment) continue;
    const auto own = std::make_shared<Experiment>(*policy.experiment);
    own->source = experiment->source;
    own->resolved = experiment->resolved;
    policy.experiment = own;
  }
  experiment->schedules = reader.schedules();
  experiment->stop.rate_is_zero = end_of_learning(*experiment);
  return experiment;
}

}  // namespace troupe

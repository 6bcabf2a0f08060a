#include "actor_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "change_rules.h"
#include "devices.h"
#include "machine.h"
#include "special_options.h"

namespace troupe {
namespace {

/// Each step of a rollout is recorded apart.
constexpr std::int64_t kMostResidentSteps = 4096;

bool read_resident(const Options& options, const AgentTraits& traits, const EnvSetup* env) {
  const bool resident =
      on_change(options, change::kNewEpisodes)
          .only_if(!traits.replay, "the agent learns from rollouts")
          .flag("resident", false, "run the environments and the acting on the learner's device");
  if (!resident || env == nullptr) return resident;
  if (const auto reason = env->not_resident_because()) options.refuse("resident", *reason);
  if (traits.rollout_steps > kMostResidentSteps) {
    options.refuse("resident",
                   fmt::format("takes an agent.rollout_steps of at most {}", kMostResidentSteps));
  }
  return true;
}

void require_plain_turns(const Options& options, const ActorSettings& actors) {
  const auto require = [&](bool holds, const char* key, const char* value) {
    if (!holds) options.refuse(key, fmt::format("must be {} with actors.resident", value));
  };
  require(actors.count > 0, "count", "at least 1");
  require(actors.sync == Sync::lockstep, "sync", "lockstep");
  require(!actors.send_gradients, "send", "rollouts");
  require(actors.device == "cpu", "device", "left out");
  require(!actors.double_buffer, "double_buffer", "false");
}

}  // namespace

std::string read_device(const Options& options, const char* fallback, const char* help) {
  const std::string request = options.text("device", fallback, help);
  const std::optional<std::string> name = device_name(request);
  if (!name || (*name == "auto" && *name != fallback)) {
    options.refuse("device", fmt::format("must be {}cpu, cuda or cuda:N, not \"{}\"",
                                         fallback == std::string("auto") ? "auto, " : "", request));
  }
  return name.value();
}

ActorSettings read_actors(const Options& options, AgentTraits traits, const EnvSetup* env,
                          bool fits_cores) {
  const std::optional<int> fixed_batch = env != nullptr ? env->fixed_batch : std::nullopt;
  const int own_batch = fixed_batch.value_or(env != nullptr ? env->vector_size : 0);
  ActorSettings actors{.resident = read_resident(options, traits, env)};
  if (actors.resident) traits.sync = "lockstep";
  if (own_batch > 0) {
    traits.actors = 1;
    traits.envs_each = own_batch;
  } else if (actors.resident && fits_cores) {
    traits.envs_each *= std::exchange(traits.actors, 1);
  } else if (fits_cores && peek(options, "count") == nullptr &&
             peek(options, "envs_each") == nullptr) {
    // No more actors than cores, with the same environments in all.
    std::int64_t count = std::min<std::int64_t>(traits.actors, usable_cores());
    while (count > 1 && traits.actors % count != 0) --count;
    if (count > 0) traits.envs_each *= std::exchange(traits.actors, count) / count;
  }
  actors.count = static_cast<int>(
      on_change(options, change::kNewEpisodes)
          .integer("count", traits.actors, {0, ActorSettings::kMostActors},
                   "how many agent actors play in this process; 0 leaves it to workers"));
  const int usual_count = actors.count > 0 ? actors.count : static_cast<int>(traits.actors);
  actors.envs_each = static_cast<int>(
      on_change(options, change::kNewEpisodes)
          .integer("envs_each", traits.envs_each, {1, 262144}, "the environments of each actor"));
  if (actors.envs_each != fixed_batch.value_or(actors.envs_each)) {
    options.refuse(
        "envs_each",
        fmt::format(
            "must be {}, as many as each simulator holds; actors.count is the number of simulators",
            traits.envs_each));
  }
  const std::string sync = options.choice("sync", traits.sync, {"lockstep", "pipelined", "async"},
                                          "how acting and learning take turns");

  actors.send_gradients =
      options.only_if(!traits.replay, "the agent learns from rollouts")
          .choice("send", "rollouts", {"rollouts", "gradients"},
                  "with gradients, each actor differentiates its own rollout") == "gradients";

  actors.device = read_device(options, "cpu", "where the local networks run: cpu, cuda or cuda:N");

  const bool has_halves =
      actors.envs_each % 2 == 0 && own_batch == 0 && (env == nullptr || !env->spec().game);
  actors.double_buffer = on_change(options, change::kNewEpisodes)
                             .flag("double_buffer", has_halves && actors.device != "cpu",
                                   "step one half of an actor's environments while the other acts; "
                                   "the default on a GPU");
  if (actors.double_buffer && !has_halves) {
    options.refuse("double_buffer",
                   "needs an even actors.envs_each, and environments that have one player and no "
                   "batch of their own");
  }

  const Options async = options.only_if(sync == "async", "actors.sync is async");
  // These two follow other keys unless given, so the run's config keeps them as null.
  actors.rollouts_per_batch = static_cast<int>(
      async
          .optional_integer("rollouts_per_batch", {1, 4096},
                            "how many go into a round; by default actors.count (for "
                            "0, its default), or 1 for gradients")
          .value_or(actors.send_gradients && sync == "async" ? 1 : usual_count));
  actors.min_lag = async.integer("min_lag", 0, {0, 1024},
                                 "actors get a snapshot this many rounds old, to study lag");
  const std::optional<std::int64_t> max_lag =
      async.optional_integer("max_lag", {0, 1e6},
                             "an older rollout is dropped, except by replay; by default "
                             "min_lag + 12 + 4 actors / rollouts_per_batch");
  actors.max_lag_follows = sync == "async" && !max_lag;
  actors.max_lag = max_lag.value_or(actors.max_lag_with(actors.count));
  if (max_lag && *max_lag < actors.min_lag)
    async.refuse("max_lag", "must not be below actors.min_lag");

  if (sync == "async") {
    actors.sync = Sync::async;
  } else {
    actors.sync = sync == "pipelined" ? Sync::pipelined : Sync::lockstep;
    actors.min_lag = actors.max_lag = sync == "pipelined" ? 1 : 0;
  }
  if (actors.resident) require_plain_turns(options, actors);
  return actors;
}

ActorSettings reading_actor(const Options& options, std::int64_t batch_size) {
  read_actors(options.only_if(false, "the agent plays"), {});
  return {.envs_each = static_cast<int>(batch_size),
          .sync = Sync::pipelined,
          .min_lag = 1,
          .max_lag = 1};
}

ActorSettings ActorSettings::with(int actors) const {
  ActorSettings settings = *this;
  settings.count = actors;
  settings.max_lag = max_lag_with(actors);
  if (sync != Sync::async && actors > 0) settings.rollouts_per_batch = actors;
  return settings;
}

std::int64_t ActorSettings::max_lag_with(int actors) const {
  const std::int64_t usual_lag = std::max(actors - 1, 0) / rollouts_per_batch + 1;
  return max_lag_follows ? min_lag + 12 + 4 * usual_lag : max_lag;
}

std::int64_t ActorSettings::rollouts_alive() const {
  return sync == Sync::async ? count + rollouts_per_batch : count * (max_lag + 1);
}

}  // namespace troupe

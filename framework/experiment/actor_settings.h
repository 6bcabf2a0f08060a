// The config's "actors" section.
#pragma once

#include <optional>
#include <string>

#include "env_setup.h"
#include "troupe/agent.h"

namespace troupe {

enum class Sync : std::uint8_t { lockstep, pipelined, async };

/// The learners of a run. They take turns with the numbers of the actors.
struct Learners {
  int number_of(int place) const { return place * count + rank; }
  int place_of(int actor) const { return actor / count; }
  bool owns(int actor) const { return actor % count == rank; }

  int rank = 0, count = 1;
};

struct ActorSettings {
  static constexpr int kMostActors = 4096;

  /// Returns the settings that apply with `actors` actors in all, here and on workers.
  ActorSettings with(int actors) const;
  std::int64_t max_lag_with(int actors) const;
  /// How many rollouts can exist at once.
  std::int64_t rollouts_alive() const;
  /// The width of a rollout. In a game, each player of the policy has a stream of its own.
  int streams_each() const { return envs_each * players; }
  /// How many agent actors the learners' processes have together.
  int of_all_learners() const { return count * learners.count; }

  int count = 1;  ///< The number of agent actors in this process.
  int envs_each = 1;
  int players = 1;
  Sync sync = Sync::lockstep;
  int rollouts_per_batch = 1;
  std::int64_t min_lag = 0;
  std::int64_t max_lag = 0;
  bool max_lag_follows = false;  ///< Set if max_lag was not given; it grows with the actors.

  bool send_gradients = false;

  /// Whether a director gives each actor a variant, so that each rollout makes its own update.
  bool own_variants = false;
  std::string device = "cpu";  ///< The device of the local networks.
  bool double_buffer = false;  ///< Whether an actor's environments take turns in two halves.
  bool resident = false;       ///< Whether they run on the learner's device instead.
  Learners learners;
};

/// An environment with a batch of its own sets the defaults. With `fits_cores`, the default count
/// is no more than the cores.
ActorSettings read_actors(const Options& options, AgentTraits traits, const EnvSetup* env = nullptr,
                          bool fits_cores = true);
/// The settings for recorded steps: one actor reads the next batch while the last is learned from.
ActorSettings reading_actor(const Options& options, std::int64_t batch_size);

/// Reads the key "device" of a section. It may be "auto" only if that is the fallback.
std::string read_device(const Options& options, const char* fallback, const char* help);

}  // namespace troupe

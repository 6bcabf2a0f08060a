#pragma once

#include <memory>
#include <span>
#include <vector>

#include "env_setup.h"
#include "heartbeat.h"

namespace troupe {

/// An exception from an environment's own code. Unlike a bad value, it may be worth a restart.
class EnvironmentCrash : public Error {
 public:
  using Error::Error;
};

/// A finished episode. Its return is before any clipping or scaling.
struct Episode {
  int env = 0;  ///< Within its batch.
  double total_reward = 0;
  std::int64_t length = 0;
  std::vector<double> metrics;
};

/// Which environments of a run a batch holds.
struct EnvGroup {
  int first = 0;  ///< The number of its first environment, which picks seeds and is in messages.
  int count = 1;
  Random seed;
  Heartbeat* heartbeat = nullptr;
  const char* role = "environment";
};

/// Plays a batch of environments through their episodes: seeds, resets, time limits, wrappers,
/// episode statistics, and the check of every value that comes back.
class EnvRunner final : private BatchStep {
 public:
  /// `seen` is the caller's memory for the newest observations: a tensor of [count, ...] for each
  /// field, then one for the masks if there are any. It and `setup` must outlive the runner.
  EnvRunner(const EnvSetup& setup, const EnvGroup& group, std::span<HostTensor> seen);

  /// Applies one action in each environment. One whose episode ends shows its final observation.
  void step(const HostTensor& actions);
  /// Of the last step, with the rewards clipped if the config says so.
  std::span<const Outcome> outcomes() const { return outcomes_; }
  /// Starts an episode in each environment that has none, and gives those environments.
  std::span<const int> start_episodes();
  /// Episodes collect here until the caller clears them.
  std::vector<Episode>& finished() { return finished_; }

  /// Call between `start_episodes` and `step`. The caller saves `seen` itself.
  void save(ByteWriter& writer);
  /// Returns false if the environments could not save; they then need new episodes.
  bool load(ByteReader& reader);

 private:
  struct Counters {
    Random random;
    std::int64_t steps = 0;    ///< Of the environment's life.
    std::int64_t elapsed = 0;  ///< Of the episode, counting repeats.
    std::int64_t length = 0;
    double total_reward = 0;
  };

  std::span<const int> envs() const override { return stepping_; }
  Action action(int env) override;
  Random& random(int env) override { return counters_[env].random; }
  Observation observation(int env) override { return {buffers_, mask_, env}; }
  Outcome& outcome(int env) override { return repeat_outcomes_[env]; }

  template <class Function>
  void guarded(int env, Function function);
  void step_once();
  void finish_episode(int env);
  void accept_observations(std::span<const int> envs, bool first);
  void check_field(std::size_t index, std::span<const int> envs) const;
  std::string where(int env) const;

  const EnvSetup* setup_;
  EnvGroup group_;
  Heartbeat unwatched_;
  std::span<HostTensor> seen_;
  std::vector<HostTensor> frames_;  ///< What environments write to when frames are stacked.
  std::vector<Observation::Buffer> buffers_;
  Observation::Buffer mask_{};
  std::unique_ptr<EnvBatch> batch_;
  std::vector<Counters> counters_;
  std::vector<Outcome> outcomes_, repeat_outcomes_;
  std::vector<int> all_, stepping_, ended_, started_;
  const HostTensor* actions_ = nullptr;
  std::size_t action_size_;
  std::vector<Episode> finished_;
  std::vector<std::byte> saved_;
};

}  // namespace troupe

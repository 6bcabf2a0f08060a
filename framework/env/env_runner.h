#pragma once

#include <memory>
#include <span>
#include <vector>

#include "divergence.h"
#include "env_setup.h"
#include "heartbeat.h"
#include "waker.h"

namespace troupe {

/// An exception from an environment's own code. Unlike a bad value, it may be worth a restart.
class EnvironmentCrash : public Error {
 public:
  using Error::Error;
};

/// What a batch throws for a fault that would only come again after a restart.
class LastingFault : public Error {
 public:
  using Error::Error;
};

/// A finished episode. Its return is before any clipping or scaling.
struct Episode {
  int env = 0;  ///< The environment's index in its batch.
  double total_reward = 0;
  std::int64_t length = 0;
  std::vector<double> metrics;  ///< NaN for one that does not apply to it.
};

/// How the owner of some environments keeps in touch with them while it does other things.
struct EnvHooks {
  Heartbeat* heartbeat = nullptr;
  /// Called from any thread when a call that returned false is worth repeating. Without it, such a
  /// call first waits for a while itself.
  std::function<void()> wake;
  /// Whether such a call may wait for a while even so, as nothing else needs the thread.
  bool keeps_thread = false;
};

/// Which environments of a run a batch holds.
struct EnvGroup {
  int first = 0;  ///< The number of its first environment, which picks seeds and is in messages.
  int count = 1;
  Random seed;
  EnvHooks hooks;
  const char* role = "environment";
  int first_place = 0, places = count;  ///< As for `Environment::take_place`.
  int first_index = first;              ///< As in `ProcessBatch`.
};

/// Plays a batch of environments through their episodes: seeds, resets, time limits, wrappers,
/// episode statistics, and the check of every value that comes back.
class EnvRunner final : private BatchStep {
 public:
  /// `seen` is the caller's memory for the newest observations: a tensor of [count, ...] for each
  /// field, then one for the masks if there are any. It and `setup` must outlive the runner.
  EnvRunner(const EnvSetup& setup, const EnvGroup& group, std::span<HostTensor> seen);

  // These two return false while the environments are at work elsewhere. Repeat the same call then.
  /// Applies one action in each environment. One whose episode ends shows its final observation.
  bool step(const HostTensor& actions);
  /// Starts an episode in each environment that has none.
  bool start_episodes();
  bool is_waiting() const { return waiting_; }

  /// The outcomes of the last step, with the rewards clipped if the config says so.
  std::span<const Outcome> outcomes() const { return outcomes_; }
  /// The environments that the last `start_episodes` reset.
  std::span<const int> started() const { return at_work_; }
  /// Draws the first environment. Call it only while no step or reset is under way.
  Picture render();
  /// After a crash, drops the environments and their episodes. `start_episodes` makes new ones.
  void restart();
  /// Names an environment and its step, for messages.
  std::string where(int env) const;
  /// Episodes collect here until the caller clears them.
  std::vector<Episode>& finished() { return finished_; }

  /// Call between `start_episodes` and `step`. The caller saves `seen` itself.
  void save(ByteWriter& writer);
  /// Returns false if the environments could not save; they then need new episodes.
  bool load(ByteReader& reader);

 private:
  struct Counters {
    Random random;
    std::int64_t steps = 0;    ///< The steps over all of its episodes.
    std::int64_t elapsed = 0;  ///< The steps of this episode, counting action repeats.
    std::int64_t length = 0;
    double total_reward = 0;
  };

  std::span<const int> envs() const override { return at_work_; }
  Action action(int env) override;
  Random& random(int env) override { return counters_[env].random; }
  Observation observation(int env) override;
  Outcome& outcome(int env) override { return repeat_outcomes_[env]; }
  const std::function<void()>& wake() const override { return waker_.wake(); }

  static constexpr int kWholeBatch = -1;
  template <class Function>
  void guarded(int env, Function function);
  void make_batch();
  bool exchange(void (EnvBatch::*start)(BatchStep&));
  void add_outcomes();
  void finish_episode(int env);
  void accept_observations(std::span<const int> envs, bool first);
  void check_field(std::size_t index, std::span<const int> envs) const;

  const EnvSetup* setup_;
  EnvGroup group_;
  Heartbeat unwatched_;
  Waker waker_;
  std::span<HostTensor> seen_;
  std::vector<HostTensor> frames_;  ///< What environments write to when frames are stacked.
  std::vector<Observation::Buffer> buffers_;
  Observation::Buffer mask_{};
  std::unique_ptr<EnvBatch> batch_;
  std::vector<Counters> counters_;
  std::vector<Outcome> outcomes_, repeat_outcomes_;
  std::vector<int> all_, at_work_, ended_;
  bool waiting_ = false;
  std::int64_t repeats_ = 0;   ///< How often the current action has been repeated.
  int culprit_ = kWholeBatch;  ///< The environment that an exception would be blamed on.
  const HostTensor* actions_ = nullptr;
  std::size_t action_size_;
  std::vector<Episode> finished_;
  std::vector<std::byte> saved_;
};

}  // namespace troupe

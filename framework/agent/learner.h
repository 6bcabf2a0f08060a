#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "credits.h"
#include "direction.h"
#include "rounds.h"
#include "worker_table.h"

namespace troupe {

/// What a learner starts from. At most one of the checkpoints is set.
struct LearnerStart {
  const NamedTensors* resume = nullptr;   ///< A checkpoint of this run.
  const NamedTensors* weights = nullptr;  ///< A checkpoint of any run, for its network alone.
  bool new_episodes = false;              ///< Leaves out the saved state of the actors.
  bool forgets_episodes = false;          ///< The recent ones, which were of another task.
  bool forgets_metrics = false;           ///< Of those episodes, which had other ones.
};

/// The work of the learner actor: it owns the global variables, learns from deliveries a round at a
/// time, and publishes a snapshot after each. Between rounds its state is a whole checkpoint.
class Learner {
 public:
  /// Throws `Error` if the checkpoint does not fit the experiment.
  Learner(ExperimentPtr experiment, std::unique_ptr<Device> device, const LearnerStart& start = {});
  ~Learner();

  Credits& credits() { return *credits_; }
  /// Throws `Error` if there is no room for it. These two may be called during a round.
  WorkerIds admit(const WorkerInfo& info);
  void dismiss(std::int64_t worker);
  const WorkerTable& roster() const { return roster_; }

  /// Starts the upload of a delivery, which may be done during a round. Optional.
  void send_ahead(Delivery& delivery) { rounds_->send_ahead(delivery); }
  /// Only between rounds. Try to begin one after each, so that no more than one batch gathers.
  void receive(DeliveryPtr delivery);

  /// Returns false if no batch is complete, or if `halt` interrupts the round.
  bool begin_round(const std::atomic<bool>& halt);
  bool in_round() const { return in_round_; }
  /// Whether `end_round` would have to wait for the device.
  bool is_busy() { return !device_->is_idle(); }
  void end_round();
  bool is_on_cpu() const { return device_->kind() == "cpu"; }

  /// The "stop" key that has been met, other than "seconds"; or "learning_rate" once that is 0
  /// for good.
  std::optional<std::string> met_stop() const;
  std::int64_t steps() const { return counters_.steps; }
  /// The one that the next round plays.
  std::int64_t task() const { return direction_.task(); }
  /// `seconds` is left for the caller to fill.
  Progress progress() const;
  /// Whether it started from random weights, and not from a checkpoint.
  bool began_untrained() const { return began_untrained_; }
  const std::deque<Episode>& recent_episodes() const { return recent_.all(); }
  /// Of `RecentEpisodes::newest`.
  EpisodeSummary newest_episodes(std::int64_t steps, std::size_t least) const {
    return summarize(recent_.newest(steps, least), played_spec());
  }
  /// By the deliveries that were counted and by the rounds, in this process.
  const TimeSpent& spent() const { return spent_; }
  /// Restarts the means that `progress` reports, with the next round.
  void begin_interval() { interval_ended_ = true; }

  /// Where an actor was after its last rollout that was counted; empty if it must start afresh.
  const std::vector<std::byte>& actor_state(int actor) const { return actor_states_.at(actor); }
  /// All of the state but the records of replay, which are too large to copy.
  NamedTensors checkpoint();
  /// Of the last update of each variable, in the layout's order.
  std::vector<float> gradient();
  /// Null without replay. A resumed learner's is empty until the caller restores it.
  ReplayBuffer* replay() { return rounds_->replay(); }
  /// The length of the longest among the last episodes of training; 0 if none had ended.
  static std::int64_t longest_episode_in(const NamedTensors& checkpoint);
  static constexpr const char* kReplayState = "state/replay";

 private:
  struct Counters {
    std::int64_t steps = 0;
    std::int64_t updates = 0;
    std::int64_t episodes = 0;
    std::int64_t rounds = 0;
    std::int64_t dropped_rollouts = 0;
  };
  struct Lag {
    std::int64_t total = 0, count = 0, most = 0;
  };

  void take_weights(const NamedTensors& checkpoint);
  /// Adds the variables of the tasks that have been appended to the config since.
  NamedTensors with_added_tasks(NamedTensors checkpoint);
  /// Gives the snapshot before the newest, if the checkpoint has it.
  SnapshotPtr resume(const NamedTensors& checkpoint);

  void count(Delivery& delivery, bool dropped);
  void write_statistics() { normalizer_.write(store_, model_->layout); }
  bool begin_task_if_due();
  /// With a director, each task has statistics of its own.
  void follow_task();
  const EnvSpec& played_spec() const {
    return experiment_->env_of(direction_.played_task()).spec();
  }
  SnapshotPtr take_snapshot() {
    return store_.snapshot(counters_.rounds, counters_.steps, experiment_->actors.send_gradients);
  }

  ExperimentPtr experiment_;
  const Model* model_;
  Direction direction_;
  Normalizer normalizer_;  ///< Of the present task.
  std::unique_ptr<Device> device_;
  VariableStore store_;
  std::unique_ptr<WeightAverage> average_;  ///< Null unless the config asks for it.
  std::unique_ptr<Rounds> rounds_;
  std::unique_ptr<Credits> credits_;

  Counters counters_;
  RecentEpisodes recent_;
  std::vector<std::vector<std::byte>> actor_states_;
  std::vector<ActorTally> tallies_;
  WorkerTable roster_;
  MetricMeans metrics_;
  Lag lag_;
  MetricMeans at_bounds_{1};  ///< The share of continuous actions at a bound.
  TimeSpent spent_;
  Stopwatch::Clock::time_point round_began_;
  bool began_untrained_;
  bool interval_ended_ = false;
  bool in_round_ = false;
  bool out_of_data_ = false;
  std::vector<std::span<const Moments>> batch_moments_;
};

}  // namespace troupe

#pragma once

#include "credits.h"
#include "learner_hook.h"
#include "learner_tally.h"
#include "peers.h"

namespace troupe {

/// What a learner starts from. At most one of the checkpoints is set.
struct LearnerStart {
  const NamedTensors* resume = nullptr;   ///< A checkpoint of this run.
  const NamedTensors* weights = nullptr;  ///< A checkpoint of any run, for its network alone.
  bool new_episodes = false;              ///< Leaves out the saved state of the actors.
  bool forgets_episodes = false;          ///< Drops the recent episodes, as the task has changed.
  bool forgets_metrics = false;           ///< Drops only the metrics of those episodes.
  NamedTensors
      frozen;  ///< For a new run, the weights of frozen policies, as its checkpoints name them.
};

/// The work of the learner actor. It owns the global variables, learns from deliveries a round at a
/// time, and publishes a snapshot after each. learner.cpp reads as one round.
class Learner {
 public:
  /// Throws `Error` if the checkpoint does not fit the experiment.
  Learner(ExperimentPtr experiment, std::unique_ptr<Device> device, const LearnerStart& start = {});
  ~Learner();

  // The steps of one round, in order.
  /// The credits that have been granted since the last call. Each goes to its delivery's actor.
  std::vector<Credit>& granted() { return credits_->granted(); }
  /// Starts the upload of a delivery. It is optional, and may be done during a round.
  void send_ahead(Delivery& delivery) { updater_->send_ahead(delivery); }
  /// Call it only between rounds, and then `begin_round`, so that at most one batch accumulates.
  void receive(DeliveryPtr delivery);
  /// Returns false if no batch is complete, if `halt` interrupts the round, or if another learner
  /// has stopped.
  bool begin_round(const std::atomic<bool>& halt);
  bool in_round() const { return in_round_; }
  /// Whether `end_round` would have to wait for the device.
  bool is_busy() { return !device_->is_idle(); }
  void end_round();
  /// Returns the "stop" key that has been met, other than "seconds", or "learning_rate" once the
  /// learning rate has reached 0 for good.
  std::optional<std::string> met_stop() const;
  /// Set once another learner has stopped this one.
  std::optional<LearnerGroup::Parting> others_parting() {
    return peers_ ? device_->group()->others_parting() : std::nullopt;
  }

  // Workers may come and go during a round.
  WorkerIds admit(const WorkerInfo& info);
  void dismiss(std::int64_t worker);

  /// `seconds` is left for the caller to fill.
  Progress progress() const;
  /// Returns all state except the replay records, which are too large to copy. Call between rounds.
  NamedTensors checkpoint();
  /// After a resume, the caller must have it `restore` its records.
  Updater& updater() { return *updater_; }

  LearnerState& state() { return state_; }
  const LearnerState& state() const { return state_; }
  std::int64_t steps() const { return state_.counters.steps; }
  const Credits& credits() const { return *credits_; }
  LearnerTally& tally() { return tally_; }
  bool is_on_cpu() const { return device_->kind() == "cpu"; }

 private:
  /// Restores the state, and returns the snapshot before the newest if the checkpoint has it.
  SnapshotPtr resume(const LearnerStart& start);
  std::unique_ptr<Updater> make_updater();
  bool is_wanted(const Delivery& delivery) const;
  /// The deliveries of this round on all learners.
  std::span<const DeliveryPtr> joined_batch() {
    return peers_ ? peers_->batch() : credits_->batch();
  }
  void finish_reports();
  void count(Delivery& delivery, bool dropped);
  bool run_hooks_between_rounds();
  SnapshotPtr take_snapshot();

  ExperimentPtr experiment_;
  const LearningKind* kind_;
  std::unique_ptr<Device> device_;
  LearnerState state_;
  LearnerHooks hooks_;
  std::unique_ptr<Updater> updater_;
  std::unique_ptr<Credits> credits_;
  LearnerTally tally_;
  std::unique_ptr<Peers> peers_;  ///< Null if it learns alone.

  Stopwatch::Clock::time_point round_began_;
  bool in_round_ = false;
  std::optional<Exhausted> exhausted_;
};

}  // namespace troupe

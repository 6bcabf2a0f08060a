#pragma once

#include <map>
#include "delivery.h"
#include "experiment.h"
#include "replay_buffer.h"
#include "update_runner.h"

namespace troupe {

/// How a resumed updater gets back the replay buffer that was saved beside its checkpoint.
struct SavedReplay {
  /// Fills a buffer as its saved state had it, and says what was lost, if anything.
  std::function<std::optional<std::string>(std::span<const std::byte> state, ReplayBuffer&)> load;
  std::optional<std::string> outdated_by;  ///< A key whose change has made it useless.
  Notice notice;
};

/// What one round of learning is given.
struct Round {
  std::span<const DeliveryPtr> batch;
  RunPosition position;
  Random random;
  const std::atomic<bool>& halt;
};

/// Turns the deliveries of a round into updates of the learner's variables.
class Updater {
 public:
  virtual ~Updater() = default;

  /// Starts the upload of a delivery that a later round may use.
  virtual void send_ahead(Delivery& /*delivery*/) {}
  /// Starts a round; the device may still be at work on return. Returns false, with nothing
  /// changed, if the round is halted.
  virtual bool begin(const Round& round) = 0;
  /// Waits for the round, adds its metrics, and gives the number of its updates. `batch` has the
  /// other learners' deliveries too; see `Peers`.
  virtual std::int64_t end(std::span<const DeliveryPtr> batch, MetricMeans& metrics) = 0;

  /// Keeps steps that no actor played for later rounds, if it learns from replay.
  virtual void remember(const Rollout& /*rollout*/) {}

  virtual void save(NamedTensors& /*checkpoint*/) const {}
  /// What it keeps that is too large to copy into each checkpoint, and so is saved beside them.
  virtual std::optional<RecordLog> replay_log() const { return std::nullopt; }
  virtual void restore(const NamedTensors& /*checkpoint*/, const SavedReplay& /*saved*/) {}
};

/// The experiment and the store must outlive the updater.
struct UpdaterSetup {
  const Experiment& experiment;
  VariableStore& store;
  UpdateRunner::Observer after_updates;
  Role role;  ///< The role of the first round, as far as it is known.
};

/// The base of the updaters that learn from each batch once, as it comes.
class DirectUpdater : public Updater {
 public:
  DirectUpdater(const UpdaterSetup& setup, UpdatePart part);

  std::int64_t end(std::span<const DeliveryPtr> batch, MetricMeans& metrics) override;

 protected:
  /// Returns the runner for a role and a batch size. These seldom change, so only the last runner
  /// is kept. In a game a policy may have rollouts from only some actors, so a few more are.
  UpdateRunner& runner_for(const Role& role, std::int64_t envs);

  UpdaterSetup setup_;

 private:
  UpdatePart part_;
  Model model_;
  std::map<std::int64_t, UpdateRunner> runners_;  ///< By the batch's width.
  UpdateRunner* runner_ = nullptr;
};

}  // namespace troupe

#pragma once

#include <chrono>
#include <optional>

#include "checkpoint_file.h"
#include "learner.h"
#include "reports.h"

namespace troupe {

/// The training time of a run, across the processes that have worked on it.
class RunClock {
 public:
  explicit RunClock(double seconds_before) : before_(seconds_before) {}
  double seconds() const {
    return before_ +
           std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  double before_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The learner's side of a run: it reacts to events, and decides when to log, save, evaluate and
/// stop. It never waits. At most one checkpoint and one evaluation are under way at a time.
class LearnerLoop {
 public:
  class Outbox {
   public:
    virtual ~Outbox() = default;
    virtual void grant(const Grant& grant) = 0;
    virtual void log(const Progress& progress, const std::optional<Score>& score) = 0;
    /// Answered by `saved`.
    virtual void save(CheckpointPtr checkpoint) = 0;
    /// Answered by `scored`.
    virtual void evaluate(CheckpointPtr checkpoint) = 0;
    virtual void show(const Progress& progress) = 0;
    /// A stop condition is met and nothing is pending. Answered by `finish`.
    virtual void done(const std::string& stop_reason) = 0;
  };

  /// Learning ends once `halt` is set. All references must outlive the loop.
  LearnerLoop(const Experiment& experiment, Learner& learner, Outbox& outbox, const RunClock& clock,
              const std::atomic<bool>& halt);

  void start();
  void deliver(DeliveryPtr delivery);
  /// Another actor has taken this one's place.
  void replaced(int actor);
  void saved() { saving_ = false; }
  void scored(const Score& score);
  /// Sends the last metrics and checkpoint, and gives the final figures.
  Progress finish();

 private:
  Progress progress() const;
  CheckpointPtr checkpoint();
  void send_grants();
  void after_steps(std::int64_t before);
  void log();
  void save();
  void evaluate();
  void wind_down();

  const Experiment* experiment_;
  Learner* learner_;
  Outbox* outbox_;
  const RunClock* clock_;
  const std::atomic<bool>* halt_;

  std::optional<std::string> stop_reason_;
  std::optional<Score> unlogged_score_;
  std::int64_t logged_steps_, saved_steps_, evaluated_steps_;
  double saved_seconds_, shown_seconds_;
  bool saving_ = false;
  bool evaluating_ = false;
};

}  // namespace troupe

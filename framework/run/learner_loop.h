#pragma once

#include <chrono>
#include <deque>
#include <optional>

#include "checkpoint_file.h"
#include "learner.h"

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
    /// Answered by `resume`, after the events that are already waiting.
    virtual void yield() = 0;
    virtual void log(const Progress& progress) = 0;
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

  /// `evaluated_steps` are those of the last evaluation that the run has on record.
  void start(std::int64_t evaluated_steps);
  void deliver(DeliveryPtr delivery);
  void resume();
  /// Throws `Error` if there is no room. `seated` is called before the worker is granted anything.
  void admit(const Applicant& applicant, const std::function<void(const Seats&)>& seated);
  void dismiss(std::int64_t worker);

  void saved() { saving_ = false; }
  void scored();
  /// Ends learning for a reason that was found elsewhere.
  void stop(const std::string& reason);
  /// Sends the last metrics and checkpoint, unless that is done, and gives the final figures.
  const Progress& finish();

 private:
  Progress progress() const;
  std::shared_ptr<Checkpoint> checkpoint();
  void advance();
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

  std::deque<DeliveryPtr> waiting_;  ///< What arrived while the device was busy with a round.
  bool yielded_ = false;
  std::optional<std::string> stop_reason_;
  std::optional<Progress> final_;
  std::int64_t logged_steps_, saved_steps_;
  std::int64_t evaluated_steps_ = 0;
  double first_seconds_, saved_seconds_, shown_seconds_;
  bool saving_ = false;
  std::optional<std::int64_t> evaluating_;  ///< The steps of the weights that are being scored.
};

}  // namespace troupe

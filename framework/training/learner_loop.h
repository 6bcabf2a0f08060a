#pragma once

#include <array>
#include <deque>
#include <mutex>
#include <optional>

#include "best_choice.h"
#include "checkpoint_file.h"
#include "clocks.h"
#include "diagnosis.h"
#include "learner.h"

namespace troupe {

class RunWriter;

/// The training time of a run, across the processes that have worked on it, and without their
/// pauses. Any thread may read it, and one must do so several times a second.
class RunClock {
 public:
  explicit RunClock(double seconds_before) : before_(seconds_before) {}
  double seconds() const {
    const std::lock_guard lock(mutex_);
    return before_ + clock_.seconds();
  }

 private:
  double before_;
  mutable std::mutex mutex_;
  mutable ActiveClock clock_;
};

constexpr int kMostUnwrittenLines = 1024;

/// The kinds of output that the learner hands to the writer.
enum class Writing : std::uint8_t { line, checkpoint, best };

/// The learner's side of a run: it reacts to events, and decides when to log, save, evaluate and
/// stop. It never blocks, but starts no round while the disk is far behind. At most one evaluation
/// is under way at a time.
class LearnerLoop {
 public:
  class Outbox {
   public:
    virtual ~Outbox() = default;
    virtual void grant(const Credit& credit) = 0;
    /// The owner answers by calling `resume`, after the events that are already waiting.
    virtual void yield() = 0;
    /// The owner answers each call with `written`, in order.
    virtual void write(Writing kind, std::function<void(RunWriter&)> action) = 0;
    /// The owner answers by calling `scored`.
    virtual void evaluate(CheckpointPtr checkpoint) = 0;
    virtual void show(const Progress& progress) = 0;
    virtual void tell(const std::string& notice) = 0;
    /// Says that a stop condition is met and nothing is pending. The owner answers with `finish`.
    virtual void done(const std::string& stop_reason) = 0;
    /// The same for the error of another learner.
    virtual void fail(const std::string& message) = 0;
  };

  /// Learning ends once `halt` is set. All references must outlive the loop.
  LearnerLoop(const Experiment& experiment, Learner& learner, Outbox& outbox, const RunClock& clock,
              const std::atomic<bool>& halt);

  /// Starts the loop, given the step of the run's last evaluation and its best score so far.
  void start(std::int64_t evaluated_steps, const std::optional<BestScore>& best = {});
  void deliver(DeliveryPtr delivery);
  void resume();
  /// Adds a worker, or throws `Error` if there is no room. `admitted` is called before the worker
  /// gets any credit.
  void admit(const WorkerInfo& info, const std::function<void(const WorkerIds&)>& admitted);
  void dismiss(std::int64_t worker);

  void written(Writing kind);
  void scored(const EpisodeSummary& episodes);
  /// Ends learning for a reason that was found elsewhere.
  void stop(const std::string& reason);
  /// Sends the last metrics and checkpoint, unless that is done, and gives the final figures.
  Progress finish();

  int most_unwritten_lines = kMostUnwrittenLines;  ///< As in `Session`.

 private:
  Progress progress() const;
  std::shared_ptr<Checkpoint> checkpoint();
  void advance();
  void follow(const LearnerGroup::Parting& parting);
  void send_credits();
  void after_steps(std::int64_t before);
  void log();
  void score_training(const Progress& now);
  void save(bool numbered);
  void save_best();
  void write(Writing kind, std::function<void(RunWriter&)> action);
  int unwritten(Writing kind) const { return unwritten_.at(static_cast<std::size_t>(kind)); }
  void evaluate();
  void wind_down();

  const Experiment* experiment_;
  Learner* learner_;
  Outbox* outbox_;
  const RunClock* clock_;
  const std::atomic<bool>* halt_;

  std::deque<DeliveryPtr> waiting_;  ///< What arrived while the device was busy with a round.
  bool yielded_ = false;
  bool is_outvoted_ = false;
  bool warned_of_growth_ = false;
  std::optional<std::string> stop_reason_;
  std::optional<Progress> final_;
  std::int64_t first_steps_, logged_steps_, saved_steps_;
  std::int64_t evaluated_steps_ = 0;
  double first_seconds_, saved_seconds_, shown_seconds_;
  std::array<int, 3> unwritten_{};  ///< The pending writes of each kind.
  std::shared_ptr<Checkpoint> evaluating_;
  BestChoice best_;
  Diagnosis diagnosis_;
  /// The best weights may change at every line, so they are written only with the next checkpoint.
  CheckpointPtr unsaved_best_;
};

}  // namespace troupe

#include "learner_loop.h"

#include <utility>

namespace troupe {

LearnerLoop::LearnerLoop(const Experiment& experiment, Learner& learner, Outbox& outbox,
                         const RunClock& clock, const std::atomic<bool>& halt)
    : experiment_(&experiment),
      learner_(&learner),
      outbox_(&outbox),
      clock_(&clock),
      halt_(&halt),
      logged_steps_(learner.steps()),
      saved_steps_(learner.steps()),
      evaluated_steps_(learner.steps()),
      saved_seconds_(clock.seconds()),
      shown_seconds_(clock.seconds()) {}

void LearnerLoop::start() {
  stop_reason_ = learner_->met_stop();
  stop_reason_ ? wind_down() : send_grants();
}

void LearnerLoop::deliver(DeliveryPtr delivery) {
  if (stop_reason_ || halt_->load()) return;
  const std::int64_t before = learner_->steps();
  learner_->receive(std::move(delivery));
  send_grants();
  learner_->learn(*halt_);
  if (learner_->steps() == before) return;
  stop_reason_ = learner_->met_stop();
  if (stop_reason_) return wind_down();
  send_grants();
  after_steps(before);
}

void LearnerLoop::replaced(int actor) {
  if (stop_reason_) return;
  learner_->credits().reissue(actor);
  send_grants();
}

void LearnerLoop::scored(const Score& score) {
  evaluating_ = false;
  unlogged_score_ = score;
  if (stop_reason_ && !halt_->load()) wind_down();
}

Progress LearnerLoop::finish() {
  Progress last = progress();
  if (last.steps > logged_steps_) outbox_->log(last, unlogged_score_);
  if (last.steps > saved_steps_ || last.steps == 0) save();
  return last;
}

void LearnerLoop::send_grants() {
  std::vector<Grant>& grants = learner_->credits().grants();
  for (const Grant& grant : grants) outbox_->grant(grant);
  grants.clear();
}

void LearnerLoop::after_steps(std::int64_t before) {
  constexpr double kShowSeconds = 0.05;
  const Periods& every = experiment_->every;
  const std::int64_t steps = learner_->steps();
  const double now = clock_->seconds();
  if (now - shown_seconds_ >= kShowSeconds) {
    shown_seconds_ = now;
    outbox_->show(progress());
  }
  // A score gets a line of its own if need be, so that the next one cannot displace it.
  const bool evaluation_due =
      !evaluating_ && passed_multiple(evaluated_steps_, steps, every.evaluation_steps);
  if (passed_multiple(before, steps, every.metrics_steps) || (evaluation_due && unlogged_score_))
    log();
  if (evaluation_due) evaluate();

  const bool time_to_save =
      every.checkpoint_seconds > 0 && now - saved_seconds_ >= every.checkpoint_seconds;
  if (!saving_ && (time_to_save || passed_multiple(saved_steps_, steps, every.checkpoint_steps)))
    save();
}

/// The final weights are scored too, after any evaluation that is under way.
void LearnerLoop::wind_down() {
  if (evaluating_) return;
  if (experiment_->every.evaluation_steps > 0 && learner_->steps() > evaluated_steps_)
    return evaluate();
  outbox_->done(stop_reason_.value());
}

Progress LearnerLoop::progress() const {
  Progress progress = learner_->progress();
  progress.seconds = clock_->seconds();
  return progress;
}

CheckpointPtr LearnerLoop::checkpoint() {
  return std::make_shared<Checkpoint>(Checkpoint{learner_->checkpoint(), experiment_->resolved,
                                                 learner_->steps(), clock_->seconds()});
}

void LearnerLoop::log() {
  logged_steps_ = learner_->steps();
  outbox_->log(progress(), std::exchange(unlogged_score_, std::nullopt));
  learner_->begin_interval();
}

void LearnerLoop::save() {
  saving_ = true;
  saved_steps_ = learner_->steps();
  saved_seconds_ = clock_->seconds();
  outbox_->save(checkpoint());
}

void LearnerLoop::evaluate() {
  evaluating_ = true;
  evaluated_steps_ = learner_->steps();
  outbox_->evaluate(checkpoint());
}

}  // namespace troupe

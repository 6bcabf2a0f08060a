#include "learner_loop.h"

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
      first_seconds_(clock.seconds()),
      saved_seconds_(clock.seconds()),
      shown_seconds_(clock.seconds()) {}

void LearnerLoop::start(std::int64_t evaluated_steps) {
  evaluated_steps_ = evaluated_steps;
  if (const auto met = learner_->met_stop()) return stop(*met);
  send_grants();
}

void LearnerLoop::deliver(DeliveryPtr delivery) {
  if (stop_reason_ || halt_->load()) return;
  learner_->send_ahead(*delivery);
  waiting_.push_back(std::move(delivery));
  advance();
}

void LearnerLoop::resume() {
  yielded_ = false;
  advance();
}

void LearnerLoop::admit(const Applicant& applicant,
                        const std::function<void(const Seats&)>& seated) {
  seated(learner_->admit(applicant));
  if (stop_reason_) return;
  send_grants();
  outbox_->show(progress());
}

void LearnerLoop::dismiss(std::int64_t worker) {
  std::erase_if(waiting_, [&](const DeliveryPtr& delivery) { return delivery->worker == worker; });
  learner_->dismiss(worker);
  if (stop_reason_) return;
  send_grants();
  outbox_->show(progress());
  advance();
}

void LearnerLoop::advance() {
  while (!stop_reason_ && !halt_->load()) {
    const std::int64_t before = learner_->steps();
    if (!learner_->in_round()) {
      if (learner_->begin_round(*halt_)) continue;
      if (waiting_.empty() || halt_->load()) return;
      learner_->receive(std::move(waiting_.front()));
      waiting_.pop_front();
      send_grants();
    } else if (learner_->is_busy()) {
      if (!std::exchange(yielded_, true)) outbox_->yield();
      return;
    } else {
      learner_->end_round();
    }
    if (const auto met = learner_->met_stop()) return stop(*met);
    if (learner_->steps() == before) continue;
    send_grants();
    after_steps(before);
  }
}

void LearnerLoop::scored() {
  evaluated_steps_ = evaluating_.value();
  evaluating_.reset();
  if (stop_reason_) wind_down();
}

void LearnerLoop::stop(const std::string& reason) {
  if (stop_reason_) return;
  stop_reason_ = reason;
  finish();  // now, since the last evaluation may take long
  wind_down();
}

const Progress& LearnerLoop::finish() {
  if (!final_) {
    if (learner_->in_round()) learner_->end_round();
    final_ = progress();
    if (final_->time) final_->time->advise(*experiment_, learner_->is_on_cpu());
    if (final_->steps > logged_steps_) log();
    if (final_->steps > saved_steps_ || final_->steps == 0) save();
  }
  return *final_;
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
  if (passed_multiple(before, steps, every.metrics_steps)) log();
  if (!evaluating_ && passed_multiple(evaluated_steps_, steps, every.evaluation_steps)) evaluate();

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
  if (learner_->spent().learner > 0) {
    const double seconds = progress.seconds - first_seconds_;
    progress.time = TimeSplit::of(learner_->spent(), seconds, *experiment_, learner_->is_on_cpu(),
                                  learner_->roster().actor_seconds() / seconds);
  }
  return progress;
}

std::shared_ptr<Checkpoint> LearnerLoop::checkpoint() {
  return std::make_shared<Checkpoint>(Checkpoint{learner_->checkpoint(), experiment_->resolved,
                                                 learner_->steps(), clock_->seconds()});
}

void LearnerLoop::log() {
  logged_steps_ = learner_->steps();
  outbox_->log(progress());
  learner_->begin_interval();
}

void LearnerLoop::save() {
  saving_ = true;
  saved_steps_ = learner_->steps();
  saved_seconds_ = clock_->seconds();
  const std::shared_ptr<Checkpoint> whole = checkpoint();
  if (const ReplayBuffer* replay = learner_->replay()) whole->replay = replay->log();
  outbox_->save(whole);
}

void LearnerLoop::evaluate() {
  evaluating_ = learner_->steps();
  outbox_->evaluate(checkpoint());
}

}  // namespace troupe

#include "learner_loop.h"

#include "bottleneck.h"
#include "memory_estimate.h"
#include "roles.h"
#include "run_writer.h"
#include "variables_log.h"

namespace troupe {

LearnerLoop::LearnerLoop(const Experiment& experiment, Learner& learner, Outbox& outbox,
                         const RunClock& clock, const std::atomic<bool>& halt)
    : experiment_(&experiment),
      learner_(&learner),
      outbox_(&outbox),
      clock_(&clock),
      halt_(&halt),
      first_steps_(learner.steps()),
      logged_steps_(learner.steps()),
      saved_steps_(learner.steps()),
      first_seconds_(clock.seconds()),
      saved_seconds_(clock.seconds()),
      shown_seconds_(clock.seconds()),
      best_(experiment.evaluation, std::nullopt),
      diagnosis_(experiment, learner) {}

void LearnerLoop::start(std::int64_t evaluated_steps, const std::optional<BestScore>& best) {
  best_ = {experiment_->evaluation, best};
  evaluated_steps_ = evaluated_steps;
  if (const auto met = learner_->met_stop()) return stop(*met);
  if (!best && learner_->steps() > 0) score_training(progress());  // they may be the best weights
  send_credits();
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

void LearnerLoop::admit(const WorkerInfo& info,
                        const std::function<void(const WorkerIds&)>& admitted) {
  const int actors = learner_->credits().actors() + info.actors;
  require_room(*experiment_, actors);
  admitted(learner_->admit(info));
  if (kind_of(*experiment_).batch_grows(experiment_->actors) &&
      actors > 4 * experiment_->actors.rollouts_per_batch &&
      !std::exchange(warned_of_growth_, true)) {
    outbox_->tell(
        "warning: batches have grown over fourfold with the actors, so stop.steps buys fewer "
        "rounds; raise it, or use actors.sync=async");
  }
  if (stop_reason_) return;
  send_credits();
  outbox_->show(progress());
}

void LearnerLoop::dismiss(std::int64_t worker) {
  std::erase_if(waiting_, [&](const DeliveryPtr& delivery) { return delivery->worker == worker; });
  learner_->dismiss(worker);
  if (learner_->credits().actors() == 0) outbox_->tell("no actor is left; waiting for a worker");
  if (stop_reason_) return;
  send_credits();
  outbox_->show(progress());
  advance();
}

void LearnerLoop::advance() {
  while (!stop_reason_ && !is_outvoted_ && !halt_->load()) {
    const std::int64_t before = learner_->steps();
    if (!learner_->in_round()) {
      if (unwritten(Writing::line) > most_unwritten_lines || unwritten(Writing::checkpoint) > 1)
        return;
      if (learner_->begin_round(*halt_)) continue;
      if (const auto parting = learner_->others_parting()) return follow(*parting);
      if (waiting_.empty() || halt_->load()) return;
      learner_->receive(std::move(waiting_.front()));
      waiting_.pop_front();
      send_credits();
    } else if (learner_->is_busy()) {
      if (!std::exchange(yielded_, true)) outbox_->yield();
      return;
    } else {
      learner_->end_round();
    }
    if (const auto met = learner_->met_stop()) return stop(*met);
    if (learner_->steps() == before) continue;
    send_credits();
    after_steps(before);
  }
}

/// Stops for the reason that another learner had.
void LearnerLoop::follow(const LearnerGroup::Parting& parting) {
  if (is_limit(parting.reason)) return stop(parting.reason);
  is_outvoted_ = true;
  parting.reason == "error" ? outbox_->fail(parting.error) : outbox_->done(parting.reason);
}

void LearnerLoop::written(Writing kind) {
  --unwritten_.at(static_cast<std::size_t>(kind));
  advance();
}

void LearnerLoop::scored(const EpisodeSummary& episodes) {
  const std::shared_ptr<Checkpoint> scored = std::move(evaluating_);
  const std::optional<std::int64_t> task = played_task_in(scored->tensors);
  evaluated_steps_ = scored->steps;
  if (best_.offer_evaluation(scored->steps, task, episodes)) {
    scored->score = best_.best().value().score;
    unsaved_best_ = scored;
    save_best();
  }
  write(Writing::line, [line = evaluation_line(scored->steps, scored->seconds, task, episodes)](
                           RunWriter& run) { run.log_evaluation(line); });
  if (stop_reason_) wind_down();
}

void LearnerLoop::stop(const std::string& reason) {
  if (stop_reason_) return;
  stop_reason_ = reason;
  Progress last = finish();  // done now, since the last evaluation may take long
  wind_down();
  last.only_evaluating = evaluating_ != nullptr;
  if (last.only_evaluating) outbox_->show(last);
}

Progress LearnerLoop::finish() {
  if (!final_) {
    if (learner_->in_round()) learner_->end_round();
    final_ = progress();
    if (final_->time)
      final_->time->advice = speed_advice(*final_->time, *experiment_, learner_->is_on_cpu());
    if (final_->steps > logged_steps_) log();
    if (final_->steps > saved_steps_ || final_->steps == 0) save(stop_reason_.has_value());
    if (final_->steps > first_steps_) save_best();
  }
  final_->best = best_.best();
  return *final_;
}

void LearnerLoop::send_credits() {
  std::vector<Credit>& credits = learner_->granted();
  for (const Credit& credit : credits) outbox_->grant(credit);
  credits.clear();
}

void LearnerLoop::after_steps(std::int64_t before) {
  constexpr double kShowSeconds = 0.05;
  const Periods& every = experiment_->every;
  const std::int64_t steps = learner_->steps();
  const double now = clock_->seconds();
  diagnosis_.watch_first_episodes(now);
  if (now - shown_seconds_ >= kShowSeconds) {
    shown_seconds_ = now;
    outbox_->show(progress());
  }
  if (passed_multiple(before, steps, every.metrics_steps)) log();
  if (!evaluating_ && unwritten(Writing::best) == 0 &&
      passed_multiple(evaluated_steps_, steps, experiment_->evaluation.every_steps))
    evaluate();

  const bool time_to_save =
      every.checkpoint_seconds > 0 && now - saved_seconds_ >= every.checkpoint_seconds;
  const bool step_to_save = passed_multiple(saved_steps_, steps, every.checkpoint_steps);
  // A numbered checkpoint that is due by its step is never put off for a slow disk.
  const bool is_free = unwritten(Writing::checkpoint) == 0;
  if ((step_to_save && (is_free || every.kept_checkpoints > 0)) || (time_to_save && is_free))
    save(step_to_save || every.checkpoint_steps == 0);
}

/// The final weights are scored too, after any evaluation that is under way.
void LearnerLoop::wind_down() {
  if (evaluating_) return;
  if (experiment_->evaluation.is_on() && learner_->steps() > evaluated_steps_) return evaluate();
  if (const auto fall = best_.describe_fall()) outbox_->tell(*fall);
  outbox_->done(stop_reason_.value());
}

Progress LearnerLoop::progress() const {
  Progress progress = learner_->progress();
  progress.seconds = clock_->seconds();
  progress.best = best_.best();
  if (learner_->tally().spent.learner > 0) {
    const double seconds = progress.seconds - first_seconds_;
    progress.time =
        split_time(learner_->tally().spent, seconds, *experiment_, learner_->is_on_cpu(),
                   learner_->tally().workers.actor_seconds() / seconds);
  }
  return progress;
}

std::shared_ptr<Checkpoint> LearnerLoop::checkpoint() {
  return std::make_shared<Checkpoint>(Checkpoint{learner_->checkpoint(), experiment_->resolved,
                                                 learner_->steps(), clock_->seconds()});
}

void LearnerLoop::write(Writing kind, std::function<void(RunWriter&)> action) {
  ++unwritten_.at(static_cast<std::size_t>(kind));
  outbox_->write(kind, std::move(action));
}

void LearnerLoop::log() {
  const Progress now = progress();
  const std::int64_t before = std::exchange(logged_steps_, now.steps);
  write(Writing::line, [now](RunWriter& run) { run.log(now); });
  if (experiment_->every.logs_variables)
    write(Writing::line, [line = variables_line(learner_->state().store, now)](RunWriter& run) {
      run.log_variables(line);
    });
  learner_->tally().end_interval();

  // Fetching a large network from a GPU at every line is slow, so the gaps grow with its size.
  const std::int64_t least_gap =
      learner_->is_on_cpu() || final_ ? 1 : experiment_->model.layout.parameters() / 16 + 1;
  if (passed_multiple(before, now.steps, least_gap)) score_training(now);
  if (const auto warning = diagnosis_.examine(now, best_)) outbox_->tell(*warning);
}

void LearnerLoop::score_training(const Progress& now) {
  if (experiment_->evaluation.is_on()) return;
  if (best_.is_final(now)) save_best();
  if (!best_.offer_training(now, learner_->state(), experiment_->every.metrics_steps)) return;
  const std::shared_ptr<Checkpoint> best = checkpoint();
  best->score = best_.best().value().score;
  unsaved_best_ = best;
}

void LearnerLoop::save(bool numbered) {
  saved_steps_ = learner_->steps();
  saved_seconds_ = clock_->seconds();
  const std::shared_ptr<Checkpoint> whole = checkpoint();
  whole->replay = learner_->updater().replay_log();
  if (!best_.best()) unsaved_best_ = whole;  // it is the best until some weights have a score
  save_best();
  write(Writing::checkpoint, [whole, kept = numbered ? experiment_->every.kept_checkpoints : 0](
                                 RunWriter& run) { run.save(*whole, kept); });
}

void LearnerLoop::save_best() {
  if (!unsaved_best_) return;
  write(Writing::best, [best = std::move(unsaved_best_)](RunWriter& run) { run.save_best(*best); });
}

void LearnerLoop::evaluate() {
  evaluating_ = checkpoint();
  outbox_->evaluate(evaluating_);
}

}  // namespace troupe

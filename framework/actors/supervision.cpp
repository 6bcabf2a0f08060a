#include "supervision.h"

#include <fmt/core.h>

#include <caf/send.hpp>

namespace troupe::actors {

Supervision::Supervision(caf::local_actor& self, RunContextPtr context,
                         const TrainingObserver& observer, Events events)
    : self_(&self),
      context_(std::move(context)),
      observer_(&observer),
      events_(std::move(events)),
      pulses_(context_->heartbeats.size()) {}

caf::actor Supervision::watch(const caf::actor& actor, bool ends_itself) {
  self_->monitor(actor);
  alive_.insert(actor.address());
  if (!ends_itself) to_stop_.push_back(actor);
  return actor;
}

std::vector<caf::actor> Supervision::start_agents(std::vector<AgentStart> starts) {
  const auto* own = dynamic_cast<const AgentWithActor*>(context_->experiment->model.agent.get());
  const auto supervisor = caf::actor_cast<caf::actor>(self_->ctrl());
  std::vector<caf::actor> learners, agents, custom;
  for (AgentStart& start : starts) {
    learners.push_back(start.receiver);
    if (own != nullptr)
      start.receiver = custom.emplace_back(watch(own->spawn(self_->home_system())));
    agents.push_back(
        watch(spawn_agent(self_->home_system(), context_, supervisor, std::move(start))));
  }
  for (int place = 0; place < std::ssize(custom); ++place)
    caf::send_as(supervisor, custom[place],
                 Introduction{place, learners[place], agents[place], custom});
  return own != nullptr ? custom : agents;
}

/// A signal that is sent to every process of a job may end an environment's process before it
/// reaches this one. That is no crash, so such reports are held back for a moment.
void Supervision::on_crash(const Crash& crash) {
  constexpr std::int64_t kHeldTicks = 6;
  const HeldCrash held{ticks_ + kHeldTicks, crash.message,
                       caf::actor_cast<caf::actor>(self_->current_sender())};
  const bool is_fatal = restarts_ >= env().max_restarts;
  if (!stopped_) return env().in_process && !is_fatal ? restart(held) : held_.push_back(held);
  if (is_fatal && !observer_->interrupted()) restart(held);
}

void Supervision::settle_crashes(bool all) {
  while (!held_.empty() && (all || held_.front().due_tick <= ticks_)) {
    const HeldCrash crash = std::move(held_.front());
    held_.pop_front();
    restart(crash);
  }
}

void Supervision::restart(const HeldCrash& crash) {
  std::string notice;
  try {
    notice = env().spend_restart(crash.message, restarts_);
  } catch (const Error& error) {
    return events_.failed(error.what());
  }
  events_.restarted(notice, crash.message);
  caf::anon_send(crash.sender, Retry{});
}

void Supervision::on_down(const caf::down_msg& down) {
  if (alive_.erase(down.source) == 0 || stopped_) return;
  const caf::message& cause = down.reason.context();
  events_.failed("an actor ended unexpectedly: " +
                 (cause.match_elements<std::string>() ? cause.get_as<std::string>(0)
                                                      : self_->home_system().render(down.reason)));
}

void Supervision::tick() {
  ++ticks_;
  settle_crashes(false);
  if (!stopped_ && env().step_timeout_seconds > 0) look_for_stuck();
}

/// It counts ticks and does not read the clock, so that a suspended process does not look stuck.
void Supervision::look_for_stuck() {
  for (std::size_t i = 0; i < pulses_.size(); ++i) {
    const Heartbeat::Pulse pulse = context_->heartbeats[i].read();
    if (pulse.env < 0 || pulse != pulses_[i].last) {
      pulses_[i] = {pulse};
      continue;
    }
    pulses_[i].seconds += std::chrono::duration<double>(kTick).count();
    if (pulses_[i].seconds < env().step_timeout_seconds) continue;
    found_stuck_ = true;
    return events_.failed(fmt::format(
        "{}environment {} ({}) has not returned for {} s; env.step_timeout_seconds sets that limit",
        i + 1 == pulses_.size() ? "evaluation " : "", pulse.env, env().id,
        env().step_timeout_seconds));
  }
}

void Supervision::stop() {
  stopped_ = true;
  context_->halt = true;
  held_.clear();
  for (const caf::actor& actor : std::exchange(to_stop_, {}))
    self_->send_exit(actor, caf::exit_reason::user_shutdown);
}

bool Supervision::is_worth_waiting(double seconds) const {
  const double timeout = env().step_timeout_seconds;
  const bool hurried = found_stuck_ || observer_->interrupted();
  return has_actors() &&
         (seconds < kHurriedSeconds || (!hurried && (timeout == 0 || seconds < timeout)));
}

}  // namespace troupe::actors

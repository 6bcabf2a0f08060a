#include "supervision.h"

#include <fmt/core.h>

#include <caf/send.hpp>

namespace troupe::actors {

Cast::Cast(const RunContextPtr& context, const caf::actor& supervisor,
           std::vector<AgentStart> starts) {
  const auto* own = dynamic_cast<const AgentWithActor*>(context->experiment->model.agent.get());
  caf::actor_system& system = supervisor.home_system();
  std::vector<caf::actor> learners;
  for (AgentStart& start : starts) {
    learners.push_back(start.receiver);
    if (own != nullptr) start.receiver = agents.emplace_back(own->spawn(system));
    all.push_back(spawn_agent(system, context, supervisor, std::move(start)));
    if (own == nullptr) agents.push_back(all.back());
  }
  for (int place = 0; own != nullptr && place < std::ssize(agents); ++place) {
    caf::send_as(supervisor, agents[place],
                 Introduction{place, learners[place], all[place], agents});
    all.push_back(agents[place]);
  }
}

bool is_worth_waiting(const EnvSetup& env, double waited_seconds, bool hurried) {
  const double timeout = env.step_timeout_seconds;
  return waited_seconds < kHurriedSeconds ||
         (!hurried && (timeout == 0 || waited_seconds < timeout));
}

std::string unexpected_end(caf::actor_system& system, const caf::down_msg& down) {
  const caf::message& cause = down.reason.context();
  return "an actor ended unexpectedly: " + (cause.match_elements<std::string>()
                                                ? cause.get_as<std::string>(0)
                                                : system.render(down.reason));
}

std::vector<CrashDelay::Report> CrashDelay::tick(bool all) {
  std::vector<Report> due;
  for (++ticks_; !held_.empty() && (all || held_.front().first <= ticks_); held_.pop_front())
    due.push_back(std::move(held_.front().second));
  return due;
}

std::optional<std::string> StuckWatch::tick(const RunContext& context) {
  const EnvSetup& env = context.experiment->model.env;
  watches_.resize(context.heartbeats.size());
  for (std::size_t i = 0; i < watches_.size() && env.step_timeout_seconds > 0; ++i) {
    const Heartbeat::Pulse pulse = context.heartbeats[i].read();
    if (pulse.env < 0 || pulse != watches_[i].pulse) {
      watches_[i] = {pulse};
      continue;
    }
    watches_[i].seconds += std::chrono::duration<double>(kTick).count();
    if (watches_[i].seconds < env.step_timeout_seconds) continue;
    return fmt::format(
        "{}environment {} ({}) has not returned for {} s; "
        "env.step_timeout_seconds sets that limit",
        i + 1 == watches_.size() ? "evaluation " : "", pulse.env, env.id, env.step_timeout_seconds);
  }
  return std::nullopt;
}

}  // namespace troupe::actors

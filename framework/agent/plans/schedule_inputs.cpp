#include "schedule_inputs.h"

namespace troupe {

std::string schedule_name(std::size_t index) { return "schedule/" + std::to_string(index); }

Expr schedule_input(Trace& trace, std::vector<Schedule>& schedules, const Schedule& schedule) {
  if (schedule.is_constant()) return trace.constant({}, {schedule.to});
  schedules.push_back(schedule);
  return trace.input(schedule_name(schedules.size() - 1), {});
}

ScheduleFeed::ScheduleFeed(const std::vector<Schedule>& schedules, const Plan& plan) {
  for (std::size_t i = 0; i < schedules.size(); ++i) {
    if (const Port port = plan.input(schedule_name(i))) entries_.push_back({schedules[i], port});
  }
}

void ScheduleFeed::upload(Device& device, std::int64_t steps) const {
  for (const Entry& entry : entries_) {
    const auto value = static_cast<float>(entry.schedule.at(steps));
    device.upload(entry.port.address, &value, sizeof value);
  }
}

}  // namespace troupe

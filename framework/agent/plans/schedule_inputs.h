// Schedules reach a graph as inputs, so that no plan changes as a run goes on.
#pragma once

#include "plan.h"
#include "troupe/schedule.h"

namespace troupe {

/// The name of the graph input that carries the schedule with this index.
std::string schedule_name(std::size_t index);

/// Returns a schedule's value in a graph. Unless it is constant, it is added to `schedules`.
Expr schedule_input(Trace& trace, std::vector<Schedule>& schedules, const Schedule& schedule);

/// Uploads the current values of a graph's schedules to its plan.
class ScheduleFeed {
 public:
  ScheduleFeed(const std::vector<Schedule>& schedules, const Plan& plan);

  void upload(Device& device, std::int64_t steps) const;

 private:
  struct Entry {
    Schedule schedule;
    Port port;
  };

  std::vector<Entry> entries_;
};

}  // namespace troupe

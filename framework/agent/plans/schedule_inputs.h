// Schedules reach a graph as inputs, so that no plan changes as a run goes on.
#pragma once

#include "plan.h"
#include "troupe/schedule.h"

namespace troupe {

/// Of the input that stands for a graph's schedule.
std::string schedule_name(std::size_t index);

/// Adds a schedule to the list of those that a graph reads, unless it is constant.
Expr schedule_input(Trace& trace, std::vector<Schedule>& schedules, const Schedule& schedule);

/// Feeds such a list to the graph's plan.
class ScheduleFeed {
 public:
  ScheduleFeed(const std::vector<Schedule>& schedules, const Plan& plan);

  /// The device must be done with the last call.
  void upload(Device& device, std::int64_t steps);

 private:
  struct Entry {
    Schedule schedule;
    Port port;
    float value = 0;
  };

  std::vector<Entry> entries_;
};

}  // namespace troupe

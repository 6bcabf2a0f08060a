#include "forking.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace troupe {
namespace {

/// For the lighter lane: a few microseconds of work at first, and later a few cache lines.
constexpr double kLeastFirstCost = 3e5, kLeastLaterCost = 2e3;
/// With more, regions have over two shards, and so can use more threads.
constexpr double kMostPhaseCost = 12e6;

/// Sums and appliers have next to no result, and take time by what they read.
double lane_cost(const PhaseStep& step) {
  const bool reads_all = step.call.output.size() <= 1;
  return cost_of(step) + (reads_all ? static_cast<double>(step.call.inputs[0].size()) : 0);
}

/// A step that touches no variable joins the lane of its sources, or else that of its readers.
void spread_lanes(std::vector<PhaseStep>& steps) {
  constexpr unsigned kBoth = 3;
  const auto settle = [](PhaseStep& step, unsigned lanes) {
    if (!step.lane && lanes != 0 && lanes != kBoth) step.lane = lanes - 1;
    return step.lane ? 1U << *step.lane : lanes;
  };
  std::vector<unsigned> lanes(steps.size());
  for (std::size_t id = 0; id < steps.size(); ++id) {
    for (const PhaseStep::Source& source : steps[id].sources) {
      if (source.step >= 0) lanes[id] |= lanes[source.step];
    }
    lanes[id] = settle(steps[id], lanes[id]);
  }
  std::ranges::fill(lanes, 0);
  for (auto id = std::ssize(steps) - 1; id >= 0; --id) {
    lanes[id] = settle(steps[id], lanes[id]);
    for (const PhaseStep::Source& source : steps[id].sources) {
      if (source.step >= 0) lanes[source.step] |= lanes[id];
    }
  }
}

/// Forks have the odd turns, and other steps the even ones. Each is as early as it can be.
std::vector<int> earliest_turns(const std::vector<PhaseStep>& steps) {
  std::vector<int> turns(steps.size());
  for (std::size_t id = 0; id < steps.size(); ++id) {
    for (const PhaseStep::Source& source : steps[id].sources) {
      if (source.step < 0) continue;
      const int gap = steps[source.step].lane == steps[id].lane ? 0 : 1;
      turns[id] = std::max(turns[id], turns[source.step] + gap);
    }
    if ((turns[id] % 2 == 1) != steps[id].lane.has_value()) ++turns[id];
  }
  return turns;
}

using LaneCosts = std::array<double, 2>;

std::vector<LaneCosts> costs_of_turns(const std::vector<PhaseStep>& steps,
                                      const std::vector<int>& turns) {
  std::vector<LaneCosts> costs(std::ranges::max(turns) + 1);
  for (std::size_t id = 0; id < steps.size(); ++id) {
    if (const auto lane = steps[id].lane) costs[turns[id]][*lane] += lane_cost(steps[id]);
  }
  return costs;
}

/// Puts off the end of a longer lane to a next fork where it would be the shorter. In A2C, the
/// value's backward pass thus waits for the policy's, which needs the values.
void balance(const std::vector<PhaseStep>& steps, std::vector<int>& turns) {
  std::vector<LaneCosts> costs = costs_of_turns(steps, turns);
  std::vector<int> latest(steps.size(), static_cast<int>(costs.size()) - 1);
  for (auto id = std::ssize(steps) - 1; id >= 0; --id) {
    const PhaseStep& step = steps[id];
    if (step.lane && turns[id] + 2 <= latest[id]) {
      LaneCosts &now = costs[turns[id]], &next = costs[turns[id] + 2];
      const unsigned own = *step.lane, other = 1 - own;
      const double cost = lane_cost(step);
      if (now[own] - cost / 2 > now[other] && next[own] + cost / 2 < next[other]) {
        now[own] -= cost;
        next[own] += cost;
        turns[id] += 2;
      }
    }
    for (const PhaseStep::Source& source : step.sources) {
      if (source.step < 0) continue;
      const int gap = steps[source.step].lane == step.lane ? 0 : 1;
      latest[source.step] = std::min(latest[source.step], turns[id] - gap);
    }
  }
}

}  // namespace

std::vector<int> ForkFinder::find(std::vector<PhaseStep>& steps) {
  double total = 0;
  for (const PhaseStep& step : steps) total += lane_cost(step);
  if (steps.empty() || total > kMostPhaseCost) return {};
  spread_lanes(steps);
  std::vector<int> turns = earliest_turns(steps);
  balance(steps, turns);

  const double least = has_forked_ ? kLeastLaterCost : kLeastFirstCost;
  std::vector<std::shared_ptr<Fork>> forks;
  double saved = 0;
  for (const LaneCosts& costs : costs_of_turns(steps, turns)) {
    const double lighter = std::ranges::min(costs);
    forks.push_back(lighter < least ? nullptr : std::make_shared<Fork>());
    if (forks.back()) saved += lighter;
  }
  if (saved < total / 6) return {};

  has_forked_ = true;
  for (std::size_t id = 0; id < steps.size(); ++id) steps[id].fork = forks[turns[id]];
  std::vector<int> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int id) { return std::pair(turns[id], steps[id].lane); });
  return order;
}

}  // namespace troupe

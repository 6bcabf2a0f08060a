#include "questions/navigator.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <queue>

namespace troupe::questions {
namespace {

/// A cell costs 5 times the odds that it is blocked, from 1 to `kWall`.
constexpr int kEvenOdds = 5, kNineToOne = 9 * kEvenOdds, kWall = 200;

int number_of_pose(Pose pose) { return 4 * number_of(pose.cell) + pose.heading; }

}  // namespace

Costs Costs::unknown() {
  Costs costs{};
  costs.costs_.fill(1);
  return costs;
}

Costs Costs::true_of(const Kitchen& kitchen) {
  Costs costs{};
  for (int cell = 0; cell < kCells; ++cell)
    costs.feel(cell_of(cell), !kitchen.is_free(cell_of(cell)));
  return costs;
}

void Costs::predict(Pose pose, std::span<const float> blocked) {
  for (int place = 0; place < kWindow; ++place) {
    const int cell = cell_under(pose, place);
    if (cell == kCells || felt_[cell]) continue;
    const double odds = blocked[place] / std::max(1.0 - blocked[place], 1e-6);
    costs_[cell] = static_cast<std::uint8_t>(std::clamp<double>(kEvenOdds * odds, 1, kWall));
  }
}

void Costs::feel(Cell cell, bool blocked) {
  costs_[number_of(cell)] = blocked ? kWall : 1;
  felt_[number_of(cell)] = true;
}

bool Costs::seems_blocked(Cell cell) const {
  return !is_inside(cell) || costs_[number_of(cell)] > kNineToOne;
}

/// A*, back from the goal. The estimate is the cells that remain, none of which costs less than 1.
Pose Costs::first_move(Pose from, Pose to) const {
  std::array<int, std::size_t{4} * kCells> to_goal{};
  std::array<Pose, std::size_t{4} * kCells> next{};
  to_goal.fill(INT_MAX);
  using Entry = std::pair<int, int>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
  const auto offer = [&](Pose pose, Pose then, int cost) {
    if (!is_inside(pose.cell) || cost >= to_goal[number_of_pose(pose)]) return;
    to_goal[number_of_pose(pose)] = cost;
    next[number_of_pose(pose)] = then;
    open.emplace(cost + std::abs(pose.cell.x - from.cell.x) + std::abs(pose.cell.y - from.cell.y),
                 number_of_pose(pose));
  };
  offer(to, to, 0);
  while (open.top().second != number_of_pose(from)) {
    const int number = open.top().second;
    open.pop();
    const Pose pose{cell_of(number / 4), number % 4};
    offer({pose.at(-1), pose.heading}, pose, to_goal[number] + costs_[number / 4]);
    for (const int turn : {-1, 1}) offer(pose.turned(turn), pose, to_goal[number] + 1);
  }
  return next[number_of_pose(from)];
}

bool Walk::move(const Kitchen& kitchen, Costs& costs) {
  const Pose next = costs.first_move(pose, goal);
  const bool free = kitchen.is_free(next.cell);
  costs.feel(next.cell, !free);
  if (free) pose = next;
  ++moves;
  return free;
}

}  // namespace troupe::questions

#include "navigation/room.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace troupe::navigation {
namespace {

std::vector<std::int32_t> shortest_distances(const Scene& scene) {
  const auto states = static_cast<std::size_t>(scene.states());
  std::vector<std::int32_t> all(states * states, kNone), queue;
  for (int start = 0; start < scene.states(); ++start) {
    const auto distances = std::span(all).subspan(start * states, states);
    distances[start] = 0;
    queue = {start};
    for (std::size_t done = 0; done < queue.size(); ++done) {
      for (int move = 0; move < kMoves; ++move) {
        const int next = scene.next(queue[done], move);
        if (next == kNone || distances[next] != kNone) continue;
        distances[next] = distances[queue[done]] + 1;
        queue.push_back(next);
      }
    }
  }
  return all;
}

/// Stands in for ResNet: the cosines of fixed random sums of the view's mean colours.
std::vector<float> features_of(const Room& room) {
  constexpr int kPatch = 8, kAcross = Room::kViewWidth / kPatch;
  constexpr int kMeans = Room::kViewHeight / kPatch * kAcross * 3;
  Random random(0);
  std::vector<double> weights(std::size_t{Room::kFeatureSize} * (kMeans + 1));
  for (double& weight : weights) weight = random.uniform(-1, 1);

  std::vector<float> features;
  std::vector<std::uint8_t> rgb(std::size_t{Room::kViewHeight} * Room::kViewWidth * 3);
  for (int state = 0; state < room.states(); ++state) {
    room.draw_view(state, rgb);
    std::array<double, kMeans> means{};
    for (int i = 0; i < std::ssize(rgb); ++i) {
      const int y = i / 3 / Room::kViewWidth, x = i / 3 % Room::kViewWidth;
      means.at((y / kPatch * kAcross + x / kPatch) * 3 + i % 3) +=
          rgb[i] / (255.0 * kPatch * kPatch);
    }
    for (auto row = weights.begin(); row != weights.end(); row += kMeans + 1) {
      const double phase = std::numbers::pi * row[kMeans];
      features.push_back(
          static_cast<float>(std::cos(std::inner_product(means.begin(), means.end(), row, phase))));
    }
  }
  return features;
}

}  // namespace

Room::Room(std::int64_t seed, int number, Colours colours) : number_(number) {
  Random random = Random(seed).fork(number);
  const auto colour = [&](double darkest, double lightest) {
    Colour drawn;
    for (float& part : drawn) part = static_cast<float>(random.uniform(darkest, lightest));
    return drawn;
  };
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) {
      Tile& made = tile({x, y});
      made.solid = std::min(x, y) == 0 || std::max(x, y) == kSide - 1;
      made.floor = colour(0.3, 0.5);
      for (Colour& wall : made.walls) wall = colour(0.4, 1);
      for (Colour& picture : made.pictures) picture = colour(0, 1);
    }
  }
  for (int furniture = 8 + random.below(7); furniture > 0;) {
    Tile& chosen = tile({1 + random.below(kSide - 2), 1 + random.below(kSide - 2)});
    if (std::exchange(chosen.solid, true)) continue;
    chosen.solid = find_free_cells();
    furniture -= chosen.solid ? 1 : 0;
  }
  if (colours == Colours::graded) grade_colours();
}

/// Red grows with x and green with y, and blue tells which way a wall faces. No pictures hang.
void Room::grade_colours() {
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) {
      const float red = static_cast<float>(x) / (kSide - 1),
                  green = static_cast<float>(y) / (kSide - 1);
      Tile& graded = tile({x, y});
      graded.floor = {red, green, 0};
      for (int heading = 0; heading < 4; ++heading) {
        graded.walls.at(heading) = {red, green, 0.25F * static_cast<float>(heading + 1)};
        graded.pictures.at(heading) = graded.walls.at(heading);
      }
    }
  }
}

bool Room::find_free_cells() {
  const auto first =
      static_cast<int>(std::ranges::find(tiles_, false, &Tile::solid) - tiles_.begin());
  free_cells_ = {{first % kSide, first / kSide}};
  for (std::size_t done = 0; done < free_cells_.size(); ++done) {
    for (int heading = 0; heading < 4; ++heading) {
      const Cell next = ahead(free_cells_[done], heading);
      if (!tile(next).solid && std::ranges::count(free_cells_, next) == 0)
        free_cells_.push_back(next);
    }
  }
  return std::ssize(free_cells_) == std::ranges::count(tiles_, false, &Tile::solid);
}

std::vector<std::int32_t> Room::graph() const {
  const auto state_of = [&](Cell cell, int heading) {
    const auto index = std::ranges::find(free_cells_, cell) - free_cells_.begin();
    return tile(cell).solid ? kNone : static_cast<int>(4 * index + heading % 4);
  };
  std::vector<std::int32_t> graph;
  for (int state = 0; state < states(); ++state) {
    const auto [cell, heading] = pose(state);
    graph.insert(graph.end(),
                 {state_of(ahead(cell, heading), heading), state_of(cell, heading + 1),
                  state_of(cell, heading + 3), state_of(ahead(cell, heading + 2), heading)});
  }
  return graph;
}

Scene Room::scene() const {
  Scene scene{.name = "room" + std::to_string(number_),
              .graph = graph(),
              .feature_size = kFeatureSize,
              .features = features_of(*this),
              .view_shape = {kViewHeight, kViewWidth, 3},
              .draw_view = [room = *this](int state, std::span<std::uint8_t> rgb) {
                room.draw_view(state, rgb);
              }};
  scene.distances = shortest_distances(scene);
  return scene;
}

void Room::draw_view(int state, std::span<std::uint8_t> rgb) const {
  for (int column = 0; column < kViewWidth; ++column) draw_column(pose(state), column, rgb);
}

/// Follows one ray from the middle of a cell to a wall. The eye is at half the walls' height.
void Room::draw_column(Pose pose, int column, std::span<std::uint8_t> rgb) const {
  constexpr double kFocus = 0.4 * kViewWidth;  // in pixels, for a view of 103 degrees
  const double slope = (column + 0.5 - kViewWidth / 2.0) / kFocus;
  const int sideways = (pose.heading + (slope > 0 ? 1 : 3)) % 4;
  std::vector<std::pair<double, Cell>> crossed;  // each with the depth at which the ray leaves it
  double to_front = 0.5, to_side = 0.5 / std::abs(slope);
  int facing = 0;
  Cell cell = pose.cell;
  for (; !tile(cell).solid; cell = ahead(cell, facing)) {
    crossed.emplace_back(std::min(to_front, to_side), cell);
    facing = to_front < to_side ? pose.heading : sideways;
    to_front < to_side ? to_front += 1 : to_side += 1 / std::abs(slope);
  }
  const double depth = crossed.back().first;
  const double off_centre =
      std::abs(std::remainder(facing == pose.heading ? depth * slope : depth, 1));

  for (int row = 0; row < kViewHeight; ++row) {
    const double drop = (row + 0.5 - kViewHeight / 2.0) / kFocus;
    const double distance = std::min(depth, 0.5 / std::abs(drop));
    Colour colour{0.9F, 0.9F, 0.85F};
    if (distance == depth) {
      const bool on_picture = off_centre < 0.28 && std::abs(drop * depth + 0.06) < 0.2;
      colour = (on_picture ? tile(cell).pictures : tile(cell).walls).at(facing);
    } else if (drop > 0) {
      colour = tile(std::ranges::lower_bound(crossed, distance, {}, &std::pair<double, Cell>::first)
                        ->second)
                   .floor;
    }
    for (int part = 0; part < 3; ++part) {
      rgb[(row * kViewWidth + column) * 3 + part] =
          static_cast<std::uint8_t>(255 * colour.at(part) / (1 + 0.08 * distance));
    }
  }
}

}  // namespace troupe::navigation

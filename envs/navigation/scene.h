// A scene is every place and heading that an agent can have in a room, and what it sees there.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "troupe/tensor.h"

namespace troupe::navigation {

enum Move : std::uint8_t { kForward, kTurnRight, kTurnLeft, kBackward, kMoves };
/// In `graph` a collision, and in `distances` no way at all.
constexpr int kNone = -1;

struct Scene {
  int states() const { return static_cast<int>(graph.size() / kMoves); }
  int next(int state, int move) const { return graph[std::size_t{kMoves} * state + move]; }
  int distance(int from, int to) const {
    return distances[static_cast<std::size_t>(from) * states() + to];
  }

  std::string name;
  std::vector<std::int32_t> graph;      ///< [states, kMoves]
  std::vector<std::int32_t> distances;  ///< [states, states]
  std::int64_t feature_size = 0;
  std::vector<float> features;  ///< [states, feature_size]; empty unless they were asked for.
  Shape view_shape;             ///< [height, width, 3]; empty if a file has no views.
  /// Fills in one view. It is slow, and any thread may call it.
  std::function<void(int state, std::span<std::uint8_t> rgb)> draw_view;
};

// The datasets of a scene's file.
constexpr const char* kViews = "observation";
constexpr const char* kFeatures = "resnet_feature";
constexpr const char* kLocations = "location";
constexpr const char* kRotations = "rotation";
constexpr const char* kGraph = "graph";
constexpr const char* kDistances = "shortest_path_distance";

}  // namespace troupe::navigation

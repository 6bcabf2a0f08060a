#pragma once

#include <future>

#include "builtin_envs.h"
#include "navigation/scene.h"
#include "troupe/options.h"

namespace troupe::navigation {

/// A scene, and the goals that are set in it.
struct Course {
  /// What the agent gets for a state: its features, or its view.
  std::span<const std::byte> input(int state) const {
    const std::span<const std::byte> all =
        views.empty() ? std::as_bytes(std::span(scene.features)) : std::as_bytes(std::span(views));
    const std::size_t size = all.size() / scene.states();
    return all.subspan(state * size, size);
  }

  Scene scene;
  std::vector<int> goals;  ///< Each can be reached from some other state.
  std::vector<std::uint8_t> views;
};

/// What the options of Navigation-v0 come to.
struct Courses {
  Courses(const Options& options, ModuleLoader load_module);

  std::int64_t count = 0;
  TensorType input;
  /// Rooms are generated only once someone asks.
  std::shared_future<std::vector<Course>> all;
};

}  // namespace troupe::navigation

#include "navigation/course.h"

#include <algorithm>

#include "navigation/room.h"
#include "navigation/scene_file.h"

namespace troupe::navigation {
namespace {

/// How a scene becomes a course.
struct CourseRules {
  explicit CourseRules(const Options& options)
      : seed(options.integer("seed", 1, {0}, "fixes the generated rooms and the drawn targets")),
        targets_each(options.integer("targets_each", 5, {1, 16384},
                                     "how many are drawn for a scene that lists none")),
        pixels(options.choice("input", "features", {"features", "pixels"},
                              "what the agent gets of a view") == "pixels"),
        unseen(options.choice("goals", "trained", {"trained", "unseen"},
                              "the targets, or all the other states") == "unseen"),
        unseen_within(options.only_if(unseen, "goals is unseen")
                          .optional_integer("unseen_within", {1},
                                            "only states up to so many steps from a target")) {}

  /// Throws `Error`.
  Course make(Scene scene, int number, const std::vector<std::int64_t>& listed) const {
    std::vector<int> candidates, targets;
    for (int goal = 0; goal < scene.states(); ++goal) {
      int from = 0;
      while (from < scene.states() && scene.distance(from, goal) <= 0) ++from;
      if (from < scene.states()) candidates.push_back(goal);
    }
    for (const std::int64_t target : listed) {
      if (!std::ranges::binary_search(candidates, target)) {
        throw Error("its target " + std::to_string(target) +
                    (target < scene.states()
                         ? " cannot be reached"
                         : " is not among its " + std::to_string(scene.states()) + " states"));
      }
      targets.push_back(static_cast<int>(target));
    }
    if (listed.empty()) {
      if (std::ssize(candidates) < targets_each)
        throw Error("fewer of its states can be reached than targets_each asks for");
      targets = candidates;
      Random(seed).fork(~static_cast<std::uint64_t>(number)).shuffle(std::span(targets));
      targets.resize(targets_each);
    }
    Course course{.goals = unseen ? unseen_among(candidates, targets, scene) : targets};
    const auto view_size = static_cast<std::size_t>(pixels ? element_count(scene.view_shape) : 0);
    course.views.resize(view_size * scene.states());
    for (int state = 0; pixels && state < scene.states(); ++state) {
      scene.draw_view(state, std::span(course.views).subspan(state * view_size, view_size));
    }
    course.scene = std::move(scene);
    return course;
  }

  std::vector<int> unseen_among(std::vector<int> states, const std::vector<int>& targets,
                                const Scene& scene) const {
    std::erase_if(states, [&](int state) {
      const auto is_near = [&](int target) {
        return scene.distance(target, state) > 0 && scene.distance(target, state) <= unseen_within;
      };
      return std::ranges::count(targets, state) > 0 ||
             (unseen_within && std::ranges::none_of(targets, is_near));
    });
    if (states.empty()) throw Error("it has no state that could be an unseen goal");
    return states;
  }

  TensorType input_of(const Scene& scene) const {
    return pixels ? TensorType{DType::u8, scene.view_shape}
                  : TensorType{DType::f32, {scene.feature_size}};
  }

  std::int64_t seed, targets_each;
  bool pixels, unseen;
  std::optional<std::int64_t> unseen_within;
};

}  // namespace

Courses::Courses(const Options& options, ModuleLoader load_module) {
  const std::vector<Options> files = options.sections(
      "scenes",
      R"(each {"file": an HDF5 file, "targets": [states]}; without any, rooms are generated)");
  const Options generated = options.only_if(files.empty(), "env.options.scenes is empty");
  const std::int64_t rooms = generated.integer("rooms", 4, {1, 64}, "how many are generated");
  const auto colours =
      generated.choice("colors", "random", {"random", "graded"},
                       "graded walls and floors change colour steadily across a room") == "graded"
          ? Room::Colours::graded
          : Room::Colours::random;
  const CourseRules rules(options);
  if (files.empty() && rules.targets_each >= Room::kFewestStates) {
    options.refuse("targets_each", "must be below " + std::to_string(Room::kFewestStates) +
                                       ", the number of states that a generated room may have");
  }
  input = rules.input_of(
      {.feature_size = Room::kFeatureSize, .view_shape = {Room::kViewHeight, Room::kViewWidth, 3}});
  count = files.empty() ? rooms : std::ssize(files);

  std::vector<Course> read;
  for (const Options& scene : files) {
    const std::vector<std::string> paths = scene.paths("file", "the scene's HDF5 file");
    if (paths.size() != 1) scene.refuse("file", "must be the path of one HDF5 file");
    const std::vector<std::int64_t> targets = scene.integers(
        "targets", {}, {0}, "the states that are its goals; by default they are drawn");
    try {
      read.push_back(rules.make(read_scene(paths[0], rules.pixels, load_module),
                                static_cast<int>(read.size()), targets));
    } catch (const Error& error) {
      scene.refuse("file", "is " + paths[0] + ", but " + error.what());
    }
    input = rules.input_of(read.front().scene);
    if (const TensorType own = rules.input_of(read.back().scene); own != input) {
      scene.refuse("file", "is " + paths[0] + ", whose dataset " +
                               (rules.pixels ? kViews : kFeatures) + " has " +
                               to_string(own.shape) + " for a state, but the first scene's has " +
                               to_string(input.shape));
    }
  }
  all = std::async(
      std::launch::deferred, [rules, colours, count = count, courses = std::move(read)]() mutable {
        for (auto number = static_cast<int>(courses.size()); number < count; ++number) {
          courses.push_back(rules.make(Room(rules.seed, number, colours).scene(), number, {}));
        }
        return std::move(courses);
      });
}

}  // namespace troupe::navigation

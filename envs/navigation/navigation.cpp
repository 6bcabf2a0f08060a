// Target-driven navigation (Zhu et al. 2017): go to where a given view was taken.
#include <algorithm>
#include <cmath>

#include "navigation/course.h"

namespace troupe::navigation {
namespace {

struct Walk {
  int scene, goal, state;
  int shortest, length, collisions;
};

Outcome outcome_of(bool arrived) { return arrived ? Outcome{1, true} : Outcome{-0.01}; }

class Navigation final : public Environment {
 public:
  explicit Navigation(const Courses& courses) : owner_(courses.all), courses_(owner_.get()) {}

  static EnvSpec spec(const Courses& courses) {
    const auto& [dtype, shape] = courses.input;
    const Space view = dtype == DType::u8 ? Space::box(shape, {0}, {255}, dtype)
                                          : Space::box(shape, {-HUGE_VAL}, {HUGE_VAL});
    return {.observation = Space::dict(
                {{"view", view}, {"goal", view}, {"scene", Space::discrete(courses.count)}}),
            .action = Space::discrete(kMoves),
            .time_limit = 500,
            .metrics = {"success", "within_2x", "spl", "shortest_path", "collisions"},
            .judge_goal =
                [](std::span<const float> seen, std::span<const float> goal) {
                  return outcome_of(std::ranges::equal(seen, goal));
                },
            .achieved_goal = "view",
            .desired_goal = "goal"};
  }

  void take_place(int place, int places) override {
    share_ = {static_cast<double>(place) / places, static_cast<double>(place + 1) / places};
  }

  void reset(Random& random, Observation observation) override {
    draw_task(random);
    do {
      state_.state = random.below(scene().states());
      state_.shortest = scene().distance(state_.state, state_.goal);
    } while (state_.shortest <= 0);
    show(observation);
  }

  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    const int next = scene().next(state_.state, action.choices[0]);
    if (next == kNone || next == state_.state) {
      ++state_.collisions;
    } else {
      state_.state = next;
    }
    ++state_.length;
    show(observation);
    return outcome_of(has_arrived());
  }

  void metrics(std::span<double> values) const override {
    const double efficiency = has_arrived() ? static_cast<double>(state_.shortest) /
                                                  std::max(state_.length, state_.shortest)
                                            : 0;
    values[0] = has_arrived() ? 1 : 0;
    values[1] = efficiency >= 0.5 ? 1 : 0;
    values[2] = efficiency;
    values[3] = state_.shortest;
    values[4] = state_.collisions;
  }

  /// The view, and the goal to its right.
  Picture render() const override {
    constexpr int kHeight = 240, kWidth = 320, kGap = 8;
    const Shape& shape = scene().view_shape;
    if (shape.empty()) throw Error(scene().name + " has no dataset " + kViews + " to draw");
    Picture picture{.width = 2 * kWidth + kGap, .height = kHeight, .seconds = 0.3};
    picture.rgb.resize(std::size_t{3} * picture.width * picture.height, 255);
    std::vector<std::uint8_t> view(element_count(shape));
    for (const auto& [state, left] : {std::pair(state_.state, 0), {state_.goal, kWidth + kGap}}) {
      scene().draw_view(state, view);
      for (std::int64_t y = 0; y < kHeight; ++y) {
        for (std::int64_t x = 0; x < kWidth; ++x) {
          const std::int64_t source = y * shape[0] / kHeight * shape[1] + x * shape[1] / kWidth;
          std::copy_n(&view[3 * source], 3, &picture.rgb[3 * (y * picture.width + left + x)]);
        }
      }
    }
    return picture;
  }

  bool save(ByteWriter& writer) const override {
    writer.write(state_);
    writer.write(scene().states());
    return true;
  }

  void load(ByteReader& reader) override {
    int states = 0;
    reader.read(state_);
    reader.read(states);
    const auto is_below = [](int index, std::int64_t size) { return index >= 0 && index < size; };
    if (!is_below(state_.scene, std::ssize(courses_)) || states != scene().states() ||
        !is_below(state_.state, states) ||
        std::ranges::count(courses_[state_.scene].goals, state_.goal) == 0) {
      throw Error("its scene has changed");
    }
  }

 private:
  const Scene& scene() const { return courses_[state_.scene].scene; }
  bool has_arrived() const { return state_.state == state_.goal; }

  /// All (scene, goal) pairs lie in a row, of which each environment has an equal stretch.
  void draw_task(Random& random) {
    std::size_t pairs = 0;
    for (const Course& course : courses_) pairs += course.goals.size();
    auto pair = std::min(static_cast<std::size_t>(random.uniform(share_.low, share_.high) *
                                                  static_cast<double>(pairs)),
                         pairs - 1);
    int scene = 0;
    for (; pair >= courses_[scene].goals.size(); ++scene) pair -= courses_[scene].goals.size();
    state_ = {.scene = scene, .goal = courses_[scene].goals[pair]};
  }

  void show(Observation observation) const {
    const Course& course = courses_[state_.scene];
    std::ranges::copy(course.input(state_.state), observation.bytes(0).begin());
    std::ranges::copy(course.input(state_.goal), observation.bytes(1).begin());
    observation.field<std::int32_t>(2)[0] = state_.scene;
  }

  std::shared_future<std::vector<Course>> owner_;
  std::span<const Course> courses_;
  Range share_{0, 1};
  Walk state_{};
};

}  // namespace
}  // namespace troupe::navigation

void troupe::add_navigation(Registry& registry, ModuleLoader load_module) {
  using navigation::Navigation;
  registry.add_env("Navigation-v0",
                   "walk through a room to where a given view was taken; 1 there, and -0.01 a step",
                   [load_module](const Options& options) {
                     const navigation::Courses courses(options, load_module);
                     return EnvFactory::of(Navigation::spec(courses), [courses] {
                       return std::make_unique<Navigation>(courses);
                     });
                   });
}

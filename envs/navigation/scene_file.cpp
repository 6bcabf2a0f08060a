#include "navigation/scene_file.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <sstream>

#include "navigation/hdf5_file.h"

namespace troupe::navigation {
namespace {

constexpr std::int64_t kAnySize = -1, kMostStates = 16384;
constexpr double kMostValues = 1 << 30;

class SceneFile {
 public:
  SceneFile(const std::string& path, ModuleLoader load_module) {
    if (!std::filesystem::is_regular_file(path)) throw Error("there is no such file");
    decltype(troupe_open_hdf5)* open = nullptr;
    try {
      open = reinterpret_cast<decltype(open)>(load_module("hdf5", "troupe_open_hdf5"));
    } catch (const Error& error) {
      throw Error(std::string("reading it needs HDF5: install libhdf5-dev and build again, or "
                              "install the package troupe-hdf5 (") +
                  error.what() + ")");
    }
    std::unique_ptr<Hdf5File> opened;
    explained("it cannot be opened as HDF5", [&] { open(path.c_str(), false, &opened); });
    file_ = std::move(opened);
  }

  std::optional<Shape> find(const char* dataset) const {
    std::optional<Shape> shape;
    explained(subject(dataset) + " cannot be read", [&] { shape = file_->shape_of(dataset); });
    return shape;
  }

  Shape require(const char* dataset, const Shape& wanted, const std::string& layout) const {
    const std::optional<Shape> shape = find(dataset);
    if (!shape) throw Error(subject(dataset) + " is missing; it must be " + layout);
    const auto fits = [](std::int64_t size, std::int64_t other) {
      return other == kAnySize ? size > 0 : size == other;
    };
    if (!std::ranges::equal(*shape, wanted, fits))
      throw Error(subject(dataset) + " is " + to_string(*shape) + ", but must be " + layout);
    return *shape;
  }

  static void require_room(const char* dataset, const Shape& shape) {
    double values = 1;
    for (const std::int64_t size : shape) values *= static_cast<double>(size);
    if (values > kMostValues)
      throw Error(subject(dataset) + " is " + to_string(shape) +
                  ", which is over the limit of 2^30 values");
  }

  std::vector<float> reals(const char* dataset, const Shape& shape,
                           std::int64_t first_row = 0) const {
    require_room(dataset, shape);
    std::vector<float> values(element_count(shape));
    explained(subject(dataset) + " cannot be read",
              [&] { file_->read(dataset, first_row, shape, values.data()); });
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
      throw Error(subject(dataset) + " holds a value that is not finite");
    return values;
  }

  /// The file may hold them as reals.
  std::vector<std::int32_t> whole(const char* dataset, int least, int most, const Shape& shape,
                                  std::int64_t first_row = 0) const {
    const std::vector<float> given = reals(dataset, shape, first_row);
    const auto wrong = std::ranges::find_if(given, [&](double value) {
      return value < least || value > most || value != std::floor(value);
    });
    if (wrong == given.end()) return {given.begin(), given.end()};
    std::ostringstream fault;
    fault << " must hold whole numbers from " << least << " to " << most << ", but has " << *wrong
          << " for state " << first_row + (wrong - given.begin()) / (std::ssize(given) / shape[0]);
    throw Error(subject(dataset) + fault.str());
  }

 private:
  static std::string subject(const char* dataset) { return std::string("its dataset ") + dataset; }

  static void explained(const std::string& failure, const std::function<void()>& attempt) {
    try {
      attempt();
    } catch (const std::runtime_error& error) {
      throw Error(failure + ": " + error.what());
    }
  }

  std::shared_ptr<const Hdf5File> file_;
};

}  // namespace

Scene read_scene(const std::string& path, bool needs_views, ModuleLoader load_module) {
  const SceneFile file(path, load_module);
  const std::int64_t states = file.require(kGraph, {kAnySize, kMoves}, "[states, 4]")[0];
  if (states > kMostStates)
    throw Error("it has " + std::to_string(states) + " states, and the limit is " +
                std::to_string(kMostStates));
  const std::string rows = "[" + std::to_string(states);
  file.require(kDistances, {states, states}, to_string(Shape{states, states}));
  if (file.find(kLocations)) file.require(kLocations, {states, 2}, rows + ", 2]");
  if (file.find(kRotations)) file.require(kRotations, {states}, rows + "]");

  Scene scene{.name = path};
  if (needs_views || file.find(kViews)) {
    const Shape views =
        file.require(kViews, {states, kAnySize, kAnySize, 3}, rows + ", height, width, 3]");
    SceneFile::require_room(kViews, {needs_views ? states : 1, views[1], views[2], 3});
    scene.view_shape = {views.begin() + 1, views.end()};
    scene.draw_view = [file, views](int state, std::span<std::uint8_t> rgb) {
      std::ranges::copy(file.whole(kViews, 0, 255, {1, views[1], views[2], 3}, state), rgb.begin());
    };
  }
  if (!needs_views) {
    const bool has_variants = file.find(kFeatures).value_or(Shape()).size() != 2;
    Shape shape = file.require(
        kFeatures, has_variants ? Shape{states, kAnySize, kAnySize} : Shape{states, kAnySize},
        rows + ", variants, size] or " + rows + ", size]");
    if (has_variants) shape[1] = 1;
    scene.feature_size = shape.back();
    scene.features = file.reals(kFeatures, shape);
  }
  const int last = static_cast<int>(states) - 1;
  scene.graph = file.whole(kGraph, kNone, last, {states, kMoves});
  scene.distances = file.whole(kDistances, kNone, last, {states, states});
  return scene;
}

}  // namespace troupe::navigation

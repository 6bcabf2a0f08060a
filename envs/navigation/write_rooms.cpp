// troupe-rooms: writes the rooms that Navigation-v0 generates, as files in the published layout.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <filesystem>
#include <iostream>

#include "navigation/hdf5_file.h"
#include "navigation/room.h"
#include "troupe/error.h"

namespace troupe::navigation {
namespace {

void write_room(const Room& room, const std::string& path) {
  constexpr float kCellMetres = 0.5;
  const Scene scene = room.scene();
  const std::int64_t states = scene.states(), view_size = element_count(scene.view_shape);
  std::vector<std::uint8_t> views(states * view_size);
  std::vector<float> locations;
  std::vector<std::int32_t> rotations;
  for (int state = 0; state < states; ++state) {
    room.draw_view(state, std::span(views).subspan(state * view_size, view_size));
    const auto [cell, heading] = room.pose(state);
    for (const int along : {cell.x, cell.y})
      locations.push_back(kCellMetres * static_cast<float>(along));
    rotations.push_back(90 * heading);
  }
  std::unique_ptr<Hdf5File> file;
  troupe_open_hdf5(path.c_str(), true, &file);
  file->write(kViews, {DType::u8, {states, Room::kViewHeight, Room::kViewWidth, 3}}, views.data());
  file->write(kFeatures, {DType::f32, {states, 1, scene.feature_size}}, scene.features.data());
  file->write(kLocations, {DType::f32, {states, 2}}, locations.data());
  file->write(kRotations, {DType::i32, {states}}, rotations.data());
  file->write(kGraph, {DType::i32, {states, kMoves}}, scene.graph.data());
  file->write(kDistances, {DType::i32, {states, states}}, scene.distances.data());
}

int write_rooms(int argc, char** argv) {
  namespace fs = std::filesystem;
  CLI::App app("Write the generated rooms of Navigation-v0 as HDF5 files", "troupe-rooms");
  std::string folder;
  int rooms = 4;
  std::int64_t seed = 1;
  app.add_option("folder", folder, "Where to write room0.h5 and the rest")->required();
  app.add_option("--rooms", rooms, "How many; 4 by default")->check(CLI::Range(1, 64));
  app.add_option("--seed", seed, "As env.options.seed; 1 by default")
      ->check(CLI::NonNegativeNumber);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const auto path_of = [&](int number) {
    return (fs::path(folder) / ("room" + std::to_string(number) + ".h5")).string();
  };
  for (int number = 0; number < rooms; ++number) {
    if (fs::exists(path_of(number))) throw ConfigError(path_of(number) + " already exists");
  }
  fs::create_directories(folder);
  for (int number = 0; number < rooms; ++number) {
    const std::string path = path_of(number), partial = path + ".partial";
    fs::remove(partial);
    write_room(Room(seed, number), partial);
    fs::rename(partial, path);
    std::cout << path << '\n';
  }
  return 0;
}

}  // namespace
}  // namespace troupe::navigation

int main(int argc, char** argv) {
  try {
    return troupe::navigation::write_rooms(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "troupe-rooms: error: " << error.what() << '\n';
    return dynamic_cast<const troupe::ConfigError*>(&error) != nullptr ? 2 : 1;
  }
}

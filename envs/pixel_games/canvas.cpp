#include "pixel_games/canvas.h"

#include <algorithm>

namespace troupe {

Canvas::Canvas(Observation observation, int side)
    : pixels_(observation.field<std::uint8_t>()), side_(side) {
  std::ranges::fill(pixels_, 0);
}

void Canvas::draw(double x, double y, double half_width, double half_height, double brightness) {
  const auto on_screen = [&](double at) { return std::clamp(at, 0.0, 1.0) * side_; };
  const double left = on_screen(x - half_width);
  const double right = on_screen(x + half_width);
  const double top = on_screen(y - half_height);
  const double bottom = on_screen(y + half_height);
  const auto covered = [](int pixel, double from, double to) {
    return std::min(to, pixel + 1.0) - std::max(from, pixel + 0.0);
  };
  for (int row = static_cast<int>(top); row < bottom; ++row) {
    const double level = 255 * brightness * covered(row, top, bottom);
    for (int column = static_cast<int>(left); column < right; ++column) {
      std::uint8_t& pixel = pixels_[row * side_ + column];
      pixel =
          static_cast<std::uint8_t>(std::min(255.0, pixel + level * covered(column, left, right)));
    }
  }
}

void add_pixel_game(Registry& registry, const std::string& name, const std::string& help,
                    const std::function<EnvFactory(int side)>& make) {
  registry.add_env(name + "-v0", help, [=](const Options&) { return make(84); });
  registry.add_env(name + "Small-v0", name + "-v0 on a smaller screen",
                   [=](const Options&) { return make(21); });
}

}  // namespace troupe

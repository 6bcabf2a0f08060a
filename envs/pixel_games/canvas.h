#pragma once

#include <functional>
#include <span>
#include <string>

#include "troupe/registry.h"

namespace troupe {

/// A square grey screen over the unit square, with y pointing down.
class Canvas {
 public:
  static Space space(int side) { return Space::box({side, side, 1}, {0}, {255}, DType::u8); }

  /// Clears the observation's image.
  Canvas(Observation observation, int side);

  /// Draws a rectangle around a centre. A pixel is as bright as the share of it that is covered, so
  /// even a small screen shows positions finer than a pixel.
  void draw(double x, double y, double half_width, double half_height, double brightness);

 private:
  std::span<std::uint8_t> pixels_;
  int side_;
};

/// Registers `name`-v0 at 84x84, and `name`Small-v0 at 21x21. Only the screen differs.
void add_pixel_game(Registry& registry, const std::string& name, const std::string& help,
                    const std::function<EnvFactory(int side)>& make);

}  // namespace troupe

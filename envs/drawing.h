#pragma once

#include <string_view>

#include "troupe/environment.h"

namespace troupe {

/// Smooth shapes for `Environment::render`, in the environment's own units, with y pointing up.
class Drawing {
 public:
  struct Point {
    double x, y;
  };
  enum class Ink : std::uint32_t {
    paper = 0xf7f8fa,
    faint = 0xd5d9e0,
    dark = 0x374151,
    blue = 0x2a6fdb,
    orange = 0xe8711a,
    green = 0x17a074
  };

  /// `width` and `height` are in pixels, and `span` is the width in units.
  Drawing(int width, int height, Point centre, double span);

  /// With round ends.
  void line(Point from, Point to, double thickness, Ink ink);
  void disc(Point centre, double radius, Ink ink) { line(centre, centre, 2 * radius, ink); }
  void box(Point centre, double width, double height, Ink ink);
  /// In capitals, from the middle of the first one's left side. It knows the letters A to Z, the
  /// digits 0 to 3, ":" and "?".
  void text(Point from, double height, std::string_view words, Ink ink);

  Picture shown_for(double seconds);

 private:
  /// Inks what lies at a distance of 0 or less, near the box that two corners span.
  template <class Distance>
  void fill(Point low, Point high, Ink ink, Distance distance);

  Picture picture_;
  double scale_;  ///< Pixels to a unit.
  Point top_left_;
};

}  // namespace troupe

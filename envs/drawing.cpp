#include "drawing.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

namespace troupe {
namespace {

/// Each sign is five dots square. They stand in two lines of sixteen, with a gap after each.
constexpr std::string_view kSigns = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123:?";
constexpr std::array<std::string_view, 10> kDots{
    " ###  ####   #### ####  ##### #####  #### #   #  ###      # #   # #     #   # #   #  ###  "
    "#### ",
    "#   # #   # #     #   # #     #     #     #   #   #       # #  #  #     ## ## ##  # #   # #   "
    "#",
    "##### ####  #     #   # ####  ####  #  ## #####   #       # ###   #     # # # # # # #   # "
    "#### ",
    "#   # #   # #     #   # #     #     #   # #   #   #   #   # #  #  #     #   # #  ## #   # #   "
    " ",
    "#   # ####   #### ####  ##### #      #### #   #  ###   ###  #   # ##### #   # #   #  ###  #   "
    " ",
    " ###  ####   #### ##### #   # #   # #   # #   # #   # #####  ###    #   ####  ####         "
    "### ",
    "#   # #   # #       #   #   # #   # #   #  # #   # #     #  #  ##  ##       #     #  #    #   "
    "#",
    "#   # ####   ###    #   #   # #   # # # #   #     #     #   # # #   #    ###   ###          "
    "## ",
    "#  #  #  #      #   #   #   #  # #  ## ##  # #    #    #    ##  #   #   #         #  #        "
    " ",
    " ## # #   # ####    #    ###    #   #   # #   #   #   #####  ###   ###  ##### ####          # "
    " "};

std::uint8_t channel_of(Drawing::Ink ink, std::size_t channel) {
  return static_cast<std::uint8_t>(static_cast<std::uint32_t>(ink) >> (16 - 8 * channel));
}

}  // namespace

Drawing::Drawing(int width, int height, Point centre, double span)
    : picture_{width, height, std::vector<std::uint8_t>(std::size_t{3} * width * height)},
      scale_(width / span),
      top_left_{centre.x - span / 2, centre.y + height / scale_ / 2} {
  for (std::size_t i = 0; i < picture_.rgb.size(); ++i)
    picture_.rgb[i] = channel_of(Ink::paper, i % 3);
}

template <class Distance>
void Drawing::fill(Point low, Point high, Ink ink, Distance distance) {
  const auto pixel = [&](double units, int margin, int size) {
    return static_cast<std::size_t>(std::clamp<double>(units * scale_ + margin, 0, size));
  };
  const auto centre_of = [&](std::size_t index) {
    return (static_cast<double>(index) + 0.5) / scale_;
  };
  const int width = picture_.width, height = picture_.height;
  for (auto row = pixel(top_left_.y - high.y, -1, height);
       row < pixel(top_left_.y - low.y, 2, height); ++row) {
    for (auto column = pixel(low.x - top_left_.x, -1, width);
         column < pixel(high.x - top_left_.x, 2, width); ++column) {
      const double outside =
          distance(Point{top_left_.x + centre_of(column), top_left_.y - centre_of(row)});
      // In eighths, so that a frame's colours fit the palette of a GIF.
      const double cover = std::round(std::clamp(0.5 - outside * scale_, 0.0, 1.0) * 8) / 8;
      for (std::size_t channel = 0; channel < 3; ++channel) {
        std::uint8_t& level = picture_.rgb[3 * (row * width + column) + channel];
        level = static_cast<std::uint8_t>(std::lerp(level, channel_of(ink, channel), cover));
      }
    }
  }
}

void Drawing::line(Point from, Point to, double thickness, Ink ink) {
  const double radius = thickness / 2, dx = to.x - from.x, dy = to.y - from.y;
  const double square = std::max(dx * dx + dy * dy, 1e-30);
  fill({std::min(from.x, to.x) - radius, std::min(from.y, to.y) - radius},
       {std::max(from.x, to.x) + radius, std::max(from.y, to.y) + radius}, ink, [&](Point at) {
         const double x = at.x - from.x, y = at.y - from.y;
         const double along = std::clamp((x * dx + y * dy) / square, 0.0, 1.0);
         return std::hypot(x - along * dx, y - along * dy) - radius;
       });
}

void Drawing::box(Point centre, double width, double height, Ink ink) {
  fill({centre.x - width / 2, centre.y - height / 2}, {centre.x + width / 2, centre.y + height / 2},
       ink, [&](Point at) {
         return std::max(std::abs(at.x - centre.x) - width / 2,
                         std::abs(at.y - centre.y) - height / 2);
       });
}

void Drawing::text(Point from, double height, std::string_view words, Ink ink) {
  const double dot = height / 5;
  for (const unsigned char letter : words) {
    const std::size_t sign = kSigns.find(static_cast<char>(std::toupper(letter)));
    for (int row = 0; row < 5 && sign != std::string_view::npos; ++row) {
      for (int column = 0; column < 5; ++column) {
        if (kDots.at(sign / 16 * 5 + row)[sign % 16 * 6 + column] == '#')
          box({from.x + (column + 0.5) * dot, from.y + (2 - row) * dot}, dot, dot, ink);
      }
    }
    from.x += 6 * dot;
  }
}

Picture Drawing::shown_for(double seconds) {
  picture_.seconds = seconds;
  return std::move(picture_);
}

}  // namespace troupe

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "pathnet/tournament.h"

namespace troupe::pathnet {
namespace {

constexpr std::array kTaskColours{"#2a6fdb", "#e8711a", "#17a074", "#d6408b", "#7c5cd6", "#b58a00"};
constexpr int kColumn = 90, kRow = 28, kMargin = 48, kTop = 56, kLeastWidth = 300;

/// Layers are columns from left to right, and modules are rows.
class Panel {
 public:
  Panel(const Settings& settings, std::ostream& svg) : settings_(&settings), svg_(&svg) {}

  int width() const {
    return std::max(2 * kMargin + (settings_->layers + 1) * kColumn, kLeastWidth);
  }
  int height() const { return kTop + settings_->modules * kRow + 24; }

  void text(int x, int y, const std::string& words) const {
    *svg_ << "<text x='" << x << "' y='" << y << "'>" << words << "</text>\n";
  }

  void empty_modules() const {
    text(x_of(-1), y_of(-1, 0) - 12, "input");
    text(x_of(settings_->layers), y_of(-1, 0) - 12, "heads");
    for (int layer = 0; layer < settings_->layers; ++layer) {
      text(x_of(layer), height() - 20, "layer " + std::to_string(layer));
      for (int module = 0; module < settings_->modules; ++module)
        disc(layer, module, "fill='white' stroke='#9ca3af'");
    }
  }

  void links(const Path& path, const std::string& style) const {
    *svg_ << "<path fill='none' " << style << " d='";
    for (int layer = -1; layer < settings_->layers; ++layer) {
      for (const int from : modules_of(path, layer)) {
        for (const int to : modules_of(path, layer + 1)) {
          *svg_ << 'M' << x_of(layer) << ' ' << y_of(layer, from) << 'L' << x_of(layer + 1) << ' '
                << y_of(layer + 1, to);
        }
      }
    }
    *svg_ << "'/>\n";
  }

  void modules(const Path& path, const std::string& style) const {
    for (int layer = 0; layer < settings_->layers; ++layer) {
      for (const int module : modules_of(path, layer)) disc(layer, module, style);
    }
  }

 private:
  bool is_end(int layer) const { return layer < 0 || layer == settings_->layers; }
  static int x_of(int layer) { return kMargin + (layer + 1) * kColumn; }
  int y_of(int layer, int module) const {
    return kTop + (is_end(layer) ? (settings_->modules - 1) * kRow / 2 : module * kRow);
  }

  std::set<int> modules_of(const Path& path, int layer) const {
    if (is_end(layer)) return {0};
    const auto first = path.begin() + std::ptrdiff_t{layer} * settings_->active;
    return {first, first + settings_->active};
  }

  void disc(int layer, int module, const std::string& style) const {
    *svg_ << "<circle cx='" << x_of(layer) << "' cy='" << y_of(layer, module) << "' r='9' " << style
          << "/>\n";
  }

  const Settings* settings_;
  std::ostream* svg_;
};

std::string in_colour_of(std::size_t task, const std::string& attribute) {
  return attribute + "='" + kTaskColours.at(task % kTaskColours.size()) + "'";
}

}  // namespace

std::string draw_paths(const Settings& settings, const std::vector<Path>& best,
                       const std::vector<Path>& population) {
  std::ostringstream svg;
  svg.imbue(std::locale::classic());
  const Panel panel(settings, svg);
  svg << "<svg xmlns='http://www.w3.org/2000/svg' width='" << panel.width() * best.size()
      << "' height='" << panel.height()
      << "' font-family='sans-serif' font-size='13' text-anchor='middle'>\n"
      << "<rect width='100%' height='100%' fill='white'/>\n";
  for (std::size_t task = 0; task < best.size(); ++task) {
    const bool present = task + 1 == best.size();
    svg << "<g transform='translate(" << task * panel.width() << ")'>\n";
    panel.text(panel.width() / 2, 24,
               "task " + std::to_string(task) +
                   (present ? ": the best path, and its rivals in grey" : ": the frozen path"));
    for (const Path& path : present ? population : std::vector<Path>())
      panel.links(path, "stroke='#6b7280' opacity='0.15'");
    panel.links(best[task], in_colour_of(task, "stroke") + " stroke-width='2'");
    panel.empty_modules();
    for (const Path& path : present ? population : std::vector<Path>())
      panel.modules(path, "fill='#6b7280' opacity='0.2'");
    // A module keeps the colour of the task that trained it.
    for (std::size_t owner = task + 1; owner-- > 0;)
      panel.modules(best[owner], in_colour_of(owner, "fill"));
    svg << "</g>\n";
  }
  svg << "</svg>\n";
  return svg.str();
}

}  // namespace troupe::pathnet

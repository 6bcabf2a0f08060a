#include "svg_plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "text.h"
#include "troupe/error.h"

namespace troupe {
namespace {

constexpr std::array kColours{"#2a6fdb", "#e8711a", "#17a074", "#d6408b",
                              "#7c5cd6", "#b58a00", "#1aa3c4", "#6b7280"};
constexpr std::array kDashes{"none", "7 4", "2 4"};
constexpr double kWidth = 760, kLeft = 68, kRight = 732, kTop = 52, kBottom = 340, kLegendRow = 22;

/// Whatever the bytes, it is well-formed XML and stays text.
std::string xml_text(const std::string& bytes) {
  const std::string valid = Json::parse(json_text(bytes));
  std::string text;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const char c = valid[i];
    const std::string_view three = std::string_view(valid).substr(i, 3);
    if (three == "\uFFFE" || three == "\uFFFF") {
      i += 2;
    } else if (c == '<' || c == '>' || c == '&') {
      text += fmt::format("&#{};", int{c});
    } else {
      text += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return text;
}

/// Maps values onto pixels, with ticks at 1, 2 or 5 times a power of ten.
struct Scale {
  Scale(double least, double most, double first_pixel, double last_pixel)
      : low(least), high(most), from(first_pixel), to(last_pixel) {
    if (high - low <= 1e-9 * std::abs(high) + 1e-30) {
      const double margin = std::max(std::abs(high) / 10, 1.0);
      low -= margin;
      high += margin;
    }
    const double rough = (high - low) / 7, power = std::pow(10, std::floor(std::log10(rough)));
    step = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
  }

  double operator()(double value) const {
    return std::lerp(from, to, (value - low) / (high - low));
  }
  std::vector<double> ticks() const {
    std::vector<double> values;
    for (auto i = std::llround(std::ceil(low / step - 1e-6));
         static_cast<double>(i) <= high / step + 1e-6; ++i) {
      values.push_back(static_cast<double>(i) * step);
    }
    return values;
  }
  std::string label(double value) const {
    const double size = std::max(std::abs(low), std::abs(high));
    if (value == 0 || size < 1e4 || size >= 1e12) return fmt::format("{:.8g}", value);
    const double unit = size >= 1e9 ? 1e9 : size >= 1e6 ? 1e6 : 1e3;
    return fmt::format("{:.8g}{}", value / unit, size >= 1e9 ? "G" : size >= 1e6 ? "M" : "k");
  }

  double low, high, from, to, step;
};

std::string text_at(double x, double y, const char* anchor, const std::string& text,
                    const char* style = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>)"
                     "\n",
                     x, y, anchor, style, xml_text(text));
}

std::string draw_axes(const Scale& across, const Scale& up, Axis axis) {
  std::string svg;
  for (const double tick : up.ticks()) {
    svg += fmt::format(R"(<path d="M{} {:.1f}H{}" stroke="#e5e7eb"/>)", kLeft, up(tick), kRight);
    svg += text_at(kLeft - 8, up(tick) + 4, "end", up.label(tick));
  }
  svg += fmt::format(R"(<path d="M{} {}H{}" stroke="#9ca3af"/>)", kLeft, kBottom, kRight);
  for (const double tick : across.ticks()) {
    svg += fmt::format(R"(<path d="M{:.1f} {}v5" stroke="#9ca3af"/>)", across(tick), kBottom);
    svg += text_at(across(tick), kBottom + 20, "middle", across.label(tick));
  }
  return svg + text_at(kRight, kBottom + 40, "end", axis == Axis::steps ? "steps" : "seconds");
}

std::string draw_curve(const Curve& curve, const Scale& across, const Scale& up, const char* colour,
                       const std::string& stroke) {
  const auto at = [&](double x, double y) {
    return fmt::format("{:.1f},{:.1f} ", across(x), up(y));
  };
  std::string mean, upper, lower;
  for (const CurvePoint& point : curve) {
    mean += at(point.x, point.mean);
    upper += at(point.x, point.high);
    lower.insert(0, at(point.x, point.low));
  }
  std::string svg;
  if (upper != mean)
    svg = fmt::format(R"(<polygon points="{}{}" fill="{}" opacity="0.15"/>)"
                      "\n",
                      upper, lower, colour);
  if (curve.size() == 1) {
    svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="{}"/>)", across(curve[0].x),
                       up(curve[0].mean), colour);
  }
  return svg + fmt::format(R"(<polyline points="{}" {}/>)"
                           "\n",
                           mean, stroke);
}

std::string legend_of(const RunGroup& group) {
  std::string text = group.name;
  if (group.runs.size() > 1) text += fmt::format(" ({} runs)", group.runs.size());
  return group.detail.empty() ? text : text + ": " + group.detail;
}

std::string title_of(const RunSet& runs, const std::string& metric) {
  const auto& config = runs.runs().front().config;
  const bool one_env =
      config.contains("env.id") && std::ranges::count(runs.differing_keys(), "env.id") == 0;
  std::string title = one_env ? metric + " on " + config.at("env.id") : metric;
  std::erase(title, '"');
  return title;
}

[[noreturn]] void refuse_metric(const RunSet& runs, const std::string& metric) {
  std::set<std::string> known;
  for (const RunGroup& group : runs.groups()) known.merge(metrics_of(group));
  if (known.empty()) throw ConfigError("no run has a line of metrics yet");
  if (metric.starts_with("evaluation/") && !known.contains("evaluation/episodes")) {
    throw ConfigError("no run has an evaluation; that needs evaluation.every_steps");
  }
  if (metric == "mean_return") {
    throw ConfigError("no run has finished an episode; --metric can be " +
                      join({known.begin(), known.end()}));
  }
  throw ConfigError(fmt::format("no run has the metric \"{}\"{}", metric,
                                suggest(metric, {known.begin(), known.end()})));
}

}  // namespace

std::string plot_svg(const RunSet& runs, const std::string& metric, Axis axis) {
  const std::vector<RunGroup>& groups = runs.groups();
  if (groups.size() > kColours.size() * kDashes.size()) {
    throw ConfigError(
        fmt::format("{} different configs are over the limit of {} for one plot; name fewer runs",
                    groups.size(), kColours.size() * kDashes.size()));
  }
  std::vector<Curve> curves;
  double end = 0, low = INFINITY, high = -INFINITY;
  for (const RunGroup& group : groups) {
    for (const CurvePoint& point : curves.emplace_back(curve_of(group, metric, axis))) {
      end = std::max(end, point.x);
      low = std::min(low, point.low);
      high = std::max(high, point.high);
    }
  }
  if (low > high) refuse_metric(runs, metric);
  const double margin = (high - low) / 25;
  const Scale across(0, end, kLeft, kRight), up(low - margin, high + margin, kBottom, kTop);

  const double legend = kBottom + 52;
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(font-family="system-ui, sans-serif" font-size="12" fill="#4b5563">)"
      "\n"
      R"(<rect width="100%" height="100%" rx="8" fill="#fff"/>)"
      "\n",
      kWidth, legend + kLegendRow * static_cast<double>(groups.size()));
  svg += text_at(kLeft, 32, "start", title_of(runs, metric),
                 R"(font-size="15" font-weight="600" fill="#111827")");
  svg += draw_axes(across, up, axis);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const char* colour = kColours.at(i % kColours.size());
    const std::string stroke = fmt::format(
        R"(fill="none" stroke="{}" stroke-width="2" stroke-linejoin="round" stroke-dasharray="{}")",
        colour, kDashes.at(i / kColours.size()));
    const double row = legend + kLegendRow * static_cast<double>(i);
    if (!curves[i].empty()) svg += draw_curve(curves[i], across, up, colour, stroke);
    svg += fmt::format(R"(<path d="M{} {}h22" {}/>)", kLeft, row, stroke);
    svg += text_at(kLeft + 30, row + 4, "start",
                   legend_of(groups[i]) + (curves[i].empty() ? " (no data)" : ""));
  }
  return svg + "</svg>\n";
}

}  // namespace troupe

#pragma once

#include "curves.h"

namespace troupe {

constexpr std::string_view kSvgSignature = "<svg xmlns=?http://www.w3.org/2000/svg? width=";

/// A curve for each group, with a band where it has several runs. Throws `ConfigError` if no run
/// has the metric, or if there are more groups than can be told apart.
std::string plot_svg(const RunSet& runs, const std::string& metric, Axis axis);

}  // namespace troupe

// Reads metrics.jsonl and evaluations.jsonl, quickly enough for millions of lines.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace troupe {

struct LogLine {
  std::int64_t steps = 0;
  double seconds = 0;
  std::vector<std::pair<std::string_view, double>> values;  ///< Its other numbers.
  std::string_view text;
  std::size_t begin = 0;  ///< Where it starts in the text.
};

/// Visits each line that ends in a newline and is a JSON object with an integer "steps"; others are
/// skipped. A line is valid only during its visit. Gives the size of the text up to its last
/// newline.
std::size_t read_log_lines(std::string_view text, const std::function<void(const LogLine&)>& visit);

}  // namespace troupe

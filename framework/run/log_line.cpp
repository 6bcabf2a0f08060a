#include "log_line.h"

#include <simdjson.h>

namespace troupe {

std::size_t read_log_lines(std::string_view text,
                           const std::function<void(const LogLine&)>& visit) {
  simdjson::dom::parser parser;
  LogLine line;
  for (std::size_t end = 0; (end = text.find('\n', line.begin)) != text.npos;
       line.begin = end + 1) {
    simdjson::dom::object object;
    if (parser.parse(text.data() + line.begin, end - line.begin).get(object) != simdjson::SUCCESS)
      continue;
    line.text = text.substr(line.begin, end - line.begin);
    line.steps = -1;
    line.seconds = 0;
    line.values.clear();
    for (const auto [key, value] : object) {
      double number = 0;
      if (key == "steps") {
        if (value.get(line.steps) != simdjson::SUCCESS) line.steps = -1;
      } else if (value.get(number) == simdjson::SUCCESS) {
        key == "seconds" ? void(line.seconds = number)
                         : void(line.values.emplace_back(key, number));
      }
    }
    if (line.steps >= 0) visit(line);
  }
  return line.begin;
}

}  // namespace troupe

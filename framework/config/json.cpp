#include "json.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "troupe/error.h"

namespace troupe {
namespace {

constexpr std::size_t kMaxDepth = 32;
constexpr std::size_t kMaxKeys = 4096;  // in one object, where a look-up takes linear time

/// Where the string or comment that starts at `at` ends, or `at` if none starts there.
std::size_t skip_string_or_comment(std::string_view text, std::size_t at) {
  const auto past = [&](std::string_view end) {
    return std::min(text.find(end, at + 2), text.size()) + end.size();
  };
  if (text.substr(at, 2) == "//") return past("\n");
  if (text.substr(at, 2) == "/*") return past("*/");
  if (text[at] != '"') return at;
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return at + 1;
}

/// Turns trailing commas into spaces, which keeps the positions in error messages true.
std::string without_trailing_commas(std::string_view text) {
  std::string result(text);
  std::size_t comma = std::string::npos;  // the last token, if it is a comma that follows a value
  char previous = ',';
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if ((c & 0x80) != 0) {
      throw ConfigError(
          fmt::format("not valid JSON: line {} has a character that belongs only inside a string, "
                      "such as a curly quote or a non-breaking space",
                      std::ranges::count(text.substr(0, at), '\n') + 1));
    }
    const std::size_t next = std::max(skip_string_or_comment(text, at), at + 1);
    if (c != '/' && c != ' ' && c != '\t' && c != '\r' && c != '\n') {
      if ((c == '}' || c == ']') && comma != std::string::npos) result[comma] = ' ';
      const bool after_value = previous != ',' && previous != '[' && previous != '{';
      comma = c == ',' && after_value ? at : std::string::npos;
      previous = c;
    }
    at = next;
  }
  return result;
}

/// Follows the parser to enforce the limits and to find keys given twice, in any letter case.
class StructureCheck final : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(std::int64_t /*value*/) override { return true; }
  bool number_unsigned(std::uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t size) override { return start_array(size); }
  bool end_object() override { return end_array(); }
  bool start_array(std::size_t /*size*/) override {
    if (levels_.size() == kMaxDepth) {
      throw ConfigError(fmt::format("the nesting is over the limit of {} levels", kMaxDepth));
    }
    levels_.emplace_back();
    return true;
  }
  bool end_array() override {
    levels_.pop_back();
    return true;
  }
  bool key(std::string& name) override {
    add_key(name);
    return true;
  }
  /// The second pass reports it.
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  struct Level {
    std::string key;
    std::set<std::string> seen;
  };

  void add_key(std::string key) {
    Level& level = levels_.back();
    level.key = key;
    std::ranges::transform(key, key.begin(), [](unsigned char c) { return std::tolower(c); });
    if (!level.seen.insert(key).second) throw ConfigError(path() + " is given twice");
    if (level.seen.size() > kMaxKeys) {
      throw ConfigError(fmt::format("an object is over the limit of {} keys", kMaxKeys));
    }
  }

  std::string path() const {
    std::string text;
    for (const Level& level : levels_) {
      if (!level.key.empty()) text += (text.empty() ? "" : ".") + level.key;
    }
    return text;
  }

  std::vector<Level> levels_;
};

std::string shortened(std::string text, std::size_t limit) {
  if (text.size() <= limit) return text;
  while ((text[limit] & 0xc0) == 0x80 && limit > 0) --limit;  // not inside a UTF-8 sequence
  return text.substr(0, limit) + "...";
}

}  // namespace

Json parse_json(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  try {
    // In two passes, since parsing with a callback takes quadratic time on a list of objects.
    const std::string plain = without_trailing_commas(text);
    StructureCheck check;
    Json::sax_parse(plain, &check, Json::input_format_t::json, true, true);
    return Json::parse(plain, nullptr, true, true);
  } catch (const Json::exception& error) {
    // Drops the library's "[json.exception.parse_error.101] " in front.
    const std::string message = error.what();
    throw ConfigError("not valid JSON: " + shortened(message.substr(message.find("] ") + 2), 240));
  }
}

std::string excerpt(const Json& value) {
  return shortened(value.dump(-1, ' ', false, Json::error_handler_t::replace), 60);
}

}  // namespace troupe

#include "json.h"

#include <fmt/core.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "troupe/error.h"

namespace troupe {
namespace {

constexpr std::size_t kMaxDepth = 32;
constexpr std::size_t kMaxKeys = 4096;  // in one object, where a look-up takes linear time

using DecodedText = rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>;

/// Counts lines for error messages. A carriage return ends a line too, and so a comment.
class CountedText : public DecodedText {
 public:
  using DecodedText::DecodedText;

  // NOLINTNEXTLINE(readability-identifier-naming): the reader calls it by this name.
  Ch Take() {
    const Ch taken = DecodedText::Take();
    const bool ends_line = taken == '\n' || (taken == '\r' && Peek() != '\n');
    if (std::exchange(at_line_start_, ends_line)) ++line_taken;
    return ends_line ? '\n' : taken;
  }
  std::size_t line_ahead() const { return line_taken + (at_line_start_ ? 1 : 0); }

  std::size_t line_taken = 0;

 private:
  bool at_line_start_ = true;
};

/// Builds a value from the reader's events, within the limits.
// NOLINTBEGIN(readability-identifier-naming): the reader calls these by their names.
class JsonBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonBuilder> {
 public:
  explicit JsonBuilder(Json& root) : root_(&root) {}

  bool Null() { return add(nullptr); }
  bool Bool(bool value) { return add(value); }
  bool String(const char* text, unsigned size, bool /*copy*/) {
    return add(whole_text(text, size));
  }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
    if (add_number<std::int64_t>(text, size) || add_number<std::uint64_t>(text, size) ||
        add_number<double>(text, size))
      return true;
    throw ConfigError(fmt::format("the number {:.40} is out of range", std::string(text, size)));
  }
  bool Key(const char* text, unsigned size, bool /*copy*/) {
    Level& level = levels_.back();
    level.key = whole_text(text, size);
    if (level.value->contains(level.key)) throw ConfigError(path() + " is given twice");
    if (level.value->size() == kMaxKeys)
      throw ConfigError(fmt::format("an object is over the limit of {} keys", kMaxKeys));
    return true;
  }
  bool StartObject() { return enter(Json::object()); }
  bool StartArray() { return enter(Json::array()); }
  bool EndObject(unsigned size) { return EndArray(size); }
  bool EndArray(unsigned /*size*/) {
    levels_.pop_back();
    return true;
  }

 private:
  struct Level {
    Json* value;
    std::string key;
  };

  /// The reader lets the escape of a lone second half of a surrogate pair through.
  static std::string whole_text(const char* text, unsigned size) {
    for (unsigned i = 0; i + 1 < size; ++i) {
      if (text[i] == '\xed' && (text[i + 1] & 0x20) != 0)
        throw ConfigError("not valid JSON: a \\u escape is half of a character");
    }
    return {text, size};
  }

  Json& next() {
    if (levels_.empty()) return *root_;
    const Level& level = levels_.back();
    return level.value->is_array() ? level.value->emplace_back() : (*level.value)[level.key];
  }
  bool add(Json value) {
    next() = std::move(value);
    return true;
  }
  template <class Number>
  bool add_number(const char* text, unsigned size) {
    Number number{};
    const auto [end, error] = std::from_chars(text, text + size, number);
    return error == std::errc() && end == text + size && add(number);
  }
  bool enter(Json container) {
    if (levels_.size() == kMaxDepth)
      throw ConfigError(fmt::format("the nesting is over the limit of {} levels", kMaxDepth));
    levels_.push_back({&(next() = std::move(container))});
    return true;
  }

  std::string path() const {
    std::string text;
    for (const Level& level : levels_) {
      if (!level.key.empty()) text += (text.empty() ? "" : ".") + level.key;
    }
    return text;
  }

  Json* root_;
  std::vector<Level> levels_;
};
// NOLINTEND(readability-identifier-naming)

std::string shortened(std::string text, std::size_t limit) {
  if (text.size() <= limit) return text;
  while ((text[limit] & 0xc0) == 0x80 && limit > 0) --limit;  // not inside a UTF-8 sequence
  return text.substr(0, limit) + "...";
}

}  // namespace

Json parse_json(std::string_view bytes) {
  using namespace rapidjson;
  constexpr unsigned kFlags = kParseValidateEncodingFlag | kParseCommentsFlag |
                              kParseTrailingCommasFlag | kParseNumbersAsStringsFlag;
  MemoryStream stream(bytes.data(), bytes.size());
  CountedText text(stream);
  Json json;
  JsonBuilder builder(json);
  const ParseErrorCode error =
      GenericReader<AutoUTF<unsigned>, UTF8<>>().Parse<kFlags>(text, builder).Code();
  if (error == kParseErrorNone && stream.Tell() == bytes.size()) return json;

  if (error == kParseErrorStringInvalidEncoding || error == kParseErrorNone) {
    throw ConfigError(fmt::format("line {} is not valid text; save the file as UTF-8",
                                  error == kParseErrorNone ? text.line_ahead() : text.line_taken));
  }
  if (error == kParseErrorDocumentEmpty) throw ConfigError("it is empty");
  throw ConfigError(
      text.Peek() >= 0x80
          ? fmt::format("not valid JSON: line {} has a character that belongs only inside a "
                        "string, such as a curly quote or a non-breaking space",
                        text.line_ahead())
          : fmt::format("not valid JSON: line {}: {}", text.line_ahead(), GetParseError_En(error)));
}

std::string excerpt(const Json& value) { return shortened(json_text(value), 60); }

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace troupe

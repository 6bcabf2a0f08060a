#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace troupe {

/// Keeps keys in the order in which they were written.
using Json = nlohmann::ordered_json;

/// Parses JSON as people write it: in UTF-8, UTF-16 or UTF-32, with comments and trailing commas.
/// Throws `ConfigError` for bad text or syntax, a key given twice, or nesting over 32 levels.
Json parse_json(std::string_view bytes);

/// On one line unless `indent` is given. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& value, int indent = -1);

/// A value as JSON, cut short for use in a message.
std::string excerpt(const Json& value);

}  // namespace troupe

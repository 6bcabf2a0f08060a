#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace troupe {

/// Keeps keys in the order in which they were written.
using Json = nlohmann::ordered_json;

/// Parses JSON as people write it, with comments and trailing commas. Throws `ConfigError` for bad
/// syntax, a key given twice, or nesting deeper than 32 levels.
Json parse_json(std::string_view text);

/// A value as JSON, cut short for use in a message.
std::string excerpt(const Json& value);

}  // namespace troupe

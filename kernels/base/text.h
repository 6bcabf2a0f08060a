// Comparing and joining names, and suggesting one for a misspelling.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// Equal but for the case of ASCII letters.
bool same_name(std::string_view a, std::string_view b);

/// Without spaces and tabs at its ends.
std::string_view trim(std::string_view text);

/// The candidate that `name` is most likely a slip for, if any is close.
std::optional<std::string> nearest(std::string_view name,
                                   const std::vector<std::string>& candidates);

/// An ending for a message: "; did you mean X?", or else the list of the candidates.
std::string suggest(std::string_view name, const std::vector<std::string>& candidates);

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

}  // namespace troupe

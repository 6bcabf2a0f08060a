#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace troupe {

struct Address {
  /// Parses HOST:PORT, with an IPv6 host in brackets.
  static std::optional<Address> parse(std::string_view text);
  std::string text() const;

  std::string host;
  std::uint16_t port = 0;
};

}  // namespace troupe

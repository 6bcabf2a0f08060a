// Who may use a TCP connection that has no authentication of its own.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace troupe {

enum class Audience : std::uint8_t { user, machine, network };

/// Says who is at the other end of a connected socket, such as "another user's program", unless
/// they are within the audience. The other end must still be open.
std::optional<std::string> outsider_at(int socket, Audience audience);

}  // namespace troupe

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace troupe {

struct Page {
  std::string content_type, body;
};

/// Answers GET and HEAD on one thread, within limits on connections, sizes and time.
struct HttpServer {
  /// Returns the number of the signal that ended it. Throws `ConfigError` if it cannot listen.
  int serve() const;

  std::string host;
  std::uint16_t port;  ///< With 0, the system chooses a free port.
  /// Unless it is empty, every path must start with it, so only those who were told can read.
  std::string token;
  /// Gives nothing for a path that does not exist.
  std::function<std::optional<Page>(std::string_view path)> page_at;
  std::function<void(const std::string& url)> listening;
};

}  // namespace troupe

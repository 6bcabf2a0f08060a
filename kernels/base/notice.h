#pragma once

#include <functional>
#include <string>

namespace troupe {

/// Shows the user one message, such as a warning.
using Notice = std::function<void(const std::string&)>;

}  // namespace troupe

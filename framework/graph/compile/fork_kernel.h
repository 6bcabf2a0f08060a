#pragma once

#include <array>

#include "device.h"

namespace troupe {

/// One CPU kernel that runs two lists of launches, the second on an idle thread if there is one.
Launch launch_of_fork(std::array<std::vector<Launch>, 2> lanes);

}  // namespace troupe

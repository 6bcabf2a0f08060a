#pragma once

#include <nlohmann/json.hpp>

#include "host_tensor.h"
#include "json.h"

namespace troupe::test {

/// What the scripts in tests/reference/ recorded: "pytorch", "methods" or "gymnasium".
Json recorded(const std::string& peer);
HostTensor tensor_from(const Json& record);

}  // namespace troupe::test

#pragma once

#include "config_reader.h"

namespace troupe {

/// A JSON Schema (draft 7) for objects with these options and no others. An option that is declared
/// more than once takes whatever any declaration allows, and has a default only if all agree.
Json schema_of(const std::vector<Declaration>& options);

}  // namespace troupe

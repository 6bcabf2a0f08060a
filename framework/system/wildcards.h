#pragma once

#include <string>
#include <vector>

namespace troupe {

/// The paths that an absolute pattern names, sorted. It may hold *, ? and [...] as in a shell, and
/// ** for any depth of folders. A part that exists as it is written is taken as it is.
std::vector<std::string> expand_wildcards(const std::string& pattern);

}  // namespace troupe

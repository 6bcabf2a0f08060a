// Compares two configs.
#pragma once

#include "config_reader.h"

namespace troupe {

/// The dotted paths at which a config differs from a later one. A key that only the later has does
/// not count if it is one of `options` at its default: it is then new in this version, or comes
/// with another change.
std::vector<std::string> differences(const Json& config, const Json& later,
                                     const std::vector<Declaration>& options = {});

/// The first of the paths that is one of `sections` or lies within one.
std::optional<std::string> first_within(const std::vector<std::string>& paths,
                                        const std::vector<std::string>& sections);

/// What a config has at a dotted path, spelt exactly. Null if it has nothing.
Json value_at(const Json& config, std::string path);

}  // namespace troupe

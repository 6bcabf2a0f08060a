// An environment's spaces as JSON, as the C interface and the bridge's protocol give them.
#pragma once

#include "json.h"
#include "troupe/environment.h"

namespace troupe {

/// Throws `Error` for anything that is malformed or over a limit.
EnvSpec spec_from_json(const Json& json);
Json spec_to_json(const EnvSpec& spec);

/// The types of the leaves of a space, depth first.
std::vector<TensorType> leaf_types(const Space& space);
/// The entries of one action mask; 0 without masks.
std::size_t mask_size(const EnvSpec& spec);

}  // namespace troupe

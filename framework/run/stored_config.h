// Keeps a stored run as it was, although defaults have changed since it began.
#pragma once

#include "config_file.h"

namespace troupe {

/// A stored config spells out every key of its release. This adds the keys that have come since,
/// with the values that do what that release did.
Json with_later_keys(Json stored);

/// Whether both give one name for a key, in whatever letter case.
bool has_same(const Config& config, const Json& stored, const std::string& key);
/// Whether what was stored for a config has a default that only release 0.1 had.
bool stems_from_release(const Config& config, const Json& stored);

/// For a config that goes on with a run of release 0.1, or adds a trial to such a sweep. Where it
/// leaves a key to a default that has changed, it gets the stored value.
Config with_defaults_of_run(Config config, const Json& stored);

/// For a config that starts from stored weights. Where it leaves open how the network is given its
/// inputs or gives its outputs, it gets what the weights were trained with.
Config with_defaults_of_weights(Config config, const Json& stored);

}  // namespace troupe

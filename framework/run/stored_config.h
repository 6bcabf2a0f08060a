// Keeps a stored run as it was, although defaults have changed since it began.
#pragma once

#include "config_file.h"

namespace troupe {

/// A stored config spells out every key of its release. This adds the keys that have come since,
/// with the values that do what that release did.
Json with_later_keys(Json stored);

/// Whether both configs have the same string at a key, ignoring letter case.
bool has_same(const Config& config, const Json& stored, const std::string& key);
/// Whether `stored` has a default that only release 0.1 had, at a key that `config` leaves unset.
bool stems_from_release(const Config& config, const Json& stored);

/// Adapts a config that resumes a run of release 0.1, or adds a trial to such a sweep. Each unset
/// key whose default has changed gets the stored value.
Config with_defaults_of_run(Config config, const Json& stored);

/// Adapts a config that starts from stored weights. Each unset key that affects the network's
/// inputs or outputs gets the value that the weights were trained with.
Config with_defaults_of_weights(Config config, const Json& stored);

}  // namespace troupe

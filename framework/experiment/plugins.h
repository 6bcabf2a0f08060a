#pragma once

#include "catalog.h"
#include "reading_context.h"

namespace troupe {

/// Registers what a shared library offers, unless the catalog has that file already. The library
/// stays loaded for good. Throws `ConfigError`, naming the file.
void load_plugin(const std::string& file, Catalog& catalog);

/// Returns `catalog` with the config's "plugins" added, and records all plug-ins in the run's
/// config. One that is already loaded replaces any with the same file name, which may have moved.
/// Nothing is loaded if `context.permits` is set.
Catalog with_configured_plugins(const Options& root, Catalog catalog,
                                const ReadingContext& context);

}  // namespace troupe

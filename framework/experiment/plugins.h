#pragma once

#include "catalog.h"
#include "reading_context.h"

namespace troupe {

/// Registers what a shared library offers, unless the catalog has that file already. The library
/// stays loaded for good. Throws `ConfigError`, naming the file.
void load_plugin(const std::string& file, Catalog& catalog);

/// Gives `catalog` with the config's "plugins" too, and has the run remember all of them. One that
/// `catalog` has takes the place of any with the same file name, which may have moved. A config
/// that is read under `context.permits` loads none.
Catalog with_configured_plugins(const Options& root, Catalog catalog,
                                const ReadingContext& context);

}  // namespace troupe

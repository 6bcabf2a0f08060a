#pragma once

#include "builtin_envs.h"
#include "navigation/scene.h"

namespace troupe::navigation {

/// Reads the scene-dump layout of Zhu et al. 2017. Either the features or the views must be there,
/// as `needs_views` says. Throws `Error`, naming the dataset that is at fault.
Scene read_scene(const std::string& path, bool needs_views, ModuleLoader load_module);

}  // namespace troupe::navigation

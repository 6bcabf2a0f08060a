#pragma once

#include <string>

#include "layout.h"
#include "troupe/options.h"

namespace troupe {

/// Reads "initializer" from the config's "network" section.
std::string read_initializer(const Options& network);
/// Gives that initializer to every variable that has `orthogonal`.
void use_initializer(const std::string& name, Layout& layout);

}  // namespace troupe

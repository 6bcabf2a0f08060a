// Which fields of an observation are images or boards, and which of their axes are the channels.
#pragma once

#include "env_setup.h"
#include "json.h"

namespace troupe {

/// What is known of the network when the environment is read.
enum class Convolutions : std::uint8_t { if_there_is_an_image, asked_for, none };

/// Reads the key "layout" of an environment's section, and lays its fields out by that or by their
/// shapes. Refuses a shape that could be read in two ways, unless no convolution would see it.
///
/// A run's stored config names only the layouts that differ from what release 0.1 would guess, so
/// with `stored` that guess is used for the other fields. The user's own config may resume the run
/// too, and then gets the layouts that it leaves unsaid from `run_config`, which may be null.
void read_layouts(EnvSetup& env, const Options& options, Convolutions convolutions, bool stored,
                  const Json* run_config);

/// Describes each image, as in "observation is an image of 6x7 with 8 channels (env.layout chw)".
std::vector<std::string> describe_images(const EnvSetup& env);

}  // namespace troupe

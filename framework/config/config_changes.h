// What differs between two configs, and what follows from that.
#pragma once

#include "config_reader.h"

namespace troupe {

/// The dotted paths at which a config differs from a later one. A key that only the later has does
/// not count if it is one of `options` at its default: it is then new in this version, or comes
/// with another change.
std::vector<std::string> differences(const Json& config, const Json& later,
                                     const std::vector<Declaration>& options = {});

/// Puts last those paths at which `config` has the option's default, as they may only have followed
/// the others.
std::vector<std::string> chosen_first(std::vector<std::string> paths, const Json& config,
                                      const std::vector<Declaration>& options);

/// The first of the paths that is one of `sections` or lies within one.
std::optional<std::string> first_within(const std::vector<std::string>& paths,
                                        const std::vector<std::string>& sections);

/// What a config has at a dotted path, spelt exactly. Null if it has nothing.
Json value_at(const Json& config, const std::string& path);
/// Whether it has that path at all, if only with null.
bool has_key(const Json& config, const std::string& path);
void set_value_at(Json& config, const std::string& path, const Json& value);

/// The default learning-rate schedule for a run of `stop_steps`. It is constant at first, so a
/// short run keeps its full rate and matches the beginning of any longer run.
Json usual_fall(double from, std::int64_t stop_steps);

/// Gives `changed`, which is `config` with the user's changes. If those raise stop.steps, a
/// learning rate or a clip range that had fallen to 0 by the old end gets there only at the new
/// one. The default schedule follows any change of stop.steps.
Config with_stretched_schedules(const Config& config, Config changed);

}  // namespace troupe

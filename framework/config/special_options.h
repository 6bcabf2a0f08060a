// Ways to read options that only the framework needs.
#pragma once

#include <functional>

#include "json.h"
#include "troupe/op.h"
#include "troupe/options.h"

namespace troupe {

/// What was given for an option, without reading it. Null if nothing was.
const Json* peek(const Options& options, std::string_view name);

/// Any value of the same kind as `fallback`, which is a list or an object, as it was written.
Json read_verbatim(const Options& options, std::string_view name, const Json& fallback,
                   std::string_view help);

/// One path or a list, made absolute from the config's folder, or from the working folder if they
/// were set on the command line. An absent option counts as `fallback`.
std::vector<std::string> read_paths_beside_config(const Options& options, std::string_view name,
                                                  const std::vector<std::string>& fallback,
                                                  std::string_view help);

/// An object of numbers, strings and lists of whole numbers.
Attributes read_attributes(const Options& options, std::string_view name, std::string_view help);

/// Replaces what the run's config records for an option that has been read.
void record_as(const Options& options, std::string_view name, const Json& value);

}  // namespace troupe

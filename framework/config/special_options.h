// Ways to read options that only the framework needs.
#pragma once

#include <functional>

#include "json.h"
#include "troupe/op.h"
#include "troupe/options.h"

namespace troupe {

/// What was given for an option, without reading it. Null if nothing was.
const Json* peek(const Options& options, std::string_view name);

/// The same for an option that is true or false. Unset if it is neither.
std::optional<bool> peek_flag(const Options& options, std::string_view name);

/// As `Options::schedule`, but the default is `usual_fall` from `fallback`, if stop.steps is
/// set.
Schedule read_falling_schedule(const Options& options, std::string_view name, double fallback,
                               Range range, std::string_view help);

/// Whether the command line or a sweep has changed an option.
bool was_changed(const Options& options, std::string_view name);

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

/// A number, bare or in quotes.
std::optional<double> to_number(const Json& value);

/// A whole number from 0, or "all", which gives the largest.
std::int64_t read_count_or_all(const Options& options, std::string_view name,
                               std::string_view help);

/// A string or an object, as it was written, or null.
Json read_text_or_object(const Options& options, std::string_view name, std::string_view help);

/// An optional section that starts from what `inherit` gives for its written value.
std::optional<Options> read_derived_section(const Options& options, std::string_view name,
                                            const std::function<Json(const Json&)>& inherit,
                                            std::string_view help);

/// A section that is switched on by giving it, or by true.
std::optional<Options> read_switched_section(const Options& options, std::string_view name,
                                             std::string_view help);

/// A name or a list of them, as it was written.
void read_names(const Options& options, std::string_view name, std::string_view help);

/// A section whose written keys are laid over `base`, unless it has the key `stands_alone_with`.
Options read_inherited_section(const Options& options, std::string_view name, const Json& base,
                               const char* stands_alone_with);

/// The resolved values of the section's options that have been read so far.
Json resolved_section(const Options& options);

/// What another config has in the place of this option, or null.
Json value_in(const Json& config, const Options& options, std::string_view name);

/// Replaces what the run's config records for an option that has been read.
void record_as(const Options& options, std::string_view name, const Json& value);

}  // namespace troupe

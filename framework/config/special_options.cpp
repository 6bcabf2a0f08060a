#include "special_options.h"

#include "config_file.h"
#include "option_reading.h"

namespace troupe {

const Json* peek(const Options& options, std::string_view name) {
  return OptionReading::peek(options, name);
}

bool was_changed(const Options& options, std::string_view name) {
  return OptionReading::was_changed(options, name);
}

Json read_verbatim(const Options& options, std::string_view name, const Json& fallback,
                   std::string_view help) {
  const OptionReading option(
      options, name, {fallback.is_array() ? ValueKind::Form::list : ValueKind::Form::object});
  option.declare(fallback.dump(), help);
  if (option.given() == nullptr) return option.resolve(fallback);
  if (option.given()->type() != fallback.type()) option.reject();
  return option.resolve(*option.given());
}

std::vector<std::string> read_paths_beside_config(const Options& options, std::string_view name,
                                                  const std::vector<std::string>& fallback,
                                                  std::string_view help) {
  const OptionReading option(options, name, {ValueKind::Form::paths});
  option.declare(Json(fallback).dump(), help);
  return option.paths(option.given() != nullptr ? *option.given() : Json(fallback),
                      option.folders());
}

Attributes read_attributes(const Options& options, std::string_view name, std::string_view help) {
  const Json given = read_verbatim(options, name, Json::object(), help);
  Attributes::Map attributes;
  for (auto member = given.begin(); member != given.end(); ++member) {
    Attributes::Value& value = attributes[member.key()];
    if (member->is_number_integer()) {
      value = member->get<std::int64_t>();
    } else if (member->is_boolean()) {
      value = std::int64_t{member->get<bool>()};
    } else if (member->is_number()) {
      value = member->get<double>();
    } else if (member->is_string()) {
      value = member->get<std::string>();
    } else if (member->is_array() &&
               std::all_of(member->begin(), member->end(), std::mem_fn(&Json::is_number_integer))) {
      value = member->get<Shape>();
    } else {
      options.refuse(name, "can hold only numbers, strings and lists of whole numbers, not " +
                               excerpt(*member));
    }
  }
  return Attributes(std::move(attributes));
}

std::int64_t read_count_or_all(const Options& options, std::string_view name,
                               std::string_view help) {
  const OptionReading option(options, name, {ValueKind::Form::count_or_all, {0}});
  option.declare("0", help);
  const Json* given = option.given();
  if (given == nullptr || !given->is_string() || !same_name(trimmed(*given), "all"))
    return option.resolve(given != nullptr ? option.integer(*given, {0}) : 0);
  option.resolve("all");
  return std::numeric_limits<std::int64_t>::max();
}

Json read_text_or_object(const Options& options, std::string_view name, std::string_view help) {
  const OptionReading option(options, name, {ValueKind::Form::text_or_object});
  option.declare("null", help);
  const Json* given = option.given();
  if (given != nullptr && !given->is_string() && !given->is_object()) option.reject();
  return option.resolve(given != nullptr ? *given : Json());
}

std::optional<Options> read_derived_section(const Options& options, std::string_view name,
                                            const std::function<Json(const Json&)>& inherit,
                                            std::string_view help) {
  const OptionReading option(options, name, {ValueKind::Form::text_or_object});
  option.declare("null", help);
  option.resolve(nullptr);
  if (option.given() == nullptr) return std::nullopt;
  return option.open_as(inherit(*option.given()));
}

std::optional<Options> read_switched_section(const Options& options, std::string_view name,
                                             std::string_view help) {
  const OptionReading option(options, name, {ValueKind::Form::flag_or_object});
  option.declare("false", help);
  const std::optional<bool> flag = peek_flag(options, name);
  if (option.given() == nullptr || flag == false) {
    option.resolve(false);
    return std::nullopt;
  }
  option.resolve(nullptr);
  return flag ? option.open_as(Json::object()) : option.open(option.given());
}

void read_names(const Options& options, std::string_view name, std::string_view help) {
  const Json* given = peek(options, name);
  given != nullptr && given->is_string() ? void(options.text(name, "", help))
                                         : void(read_verbatim(options, name, Json::array(), help));
}

Options read_inherited_section(const Options& options, std::string_view name, const Json& base,
                               const char* stands_alone_with) {
  const Json* own = peek(options, name);
  if (own != nullptr && (!own->is_object() || own->contains(stands_alone_with)))
    return options.section(name);
  Json given = base.is_object() ? base : Json::object();
  if (own != nullptr) lay_over(given, *own);
  const OptionReading option(options, name, {ValueKind::Form::text_or_object});
  option.resolve(nullptr);
  return option.open_as(std::move(given));
}

Json resolved_section(const Options& options) { return OptionReading::resolved(options); }

Json value_in(const Json& config, const Options& options, std::string_view name) {
  const Json::json_pointer place =
      Json::json_pointer(OptionReading::section_of(options).pointer) / std::string(name);
  return config.contains(place) ? config.at(place) : Json();
}

void record_as(const Options& options, std::string_view name, const Json& value) {
  OptionReading(options, name, {}).resolve(value);
}

}  // namespace troupe

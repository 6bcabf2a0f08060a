#include "option_schema.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace troupe {
namespace {

void add_once(Json& list, const Json& value) {
  if (std::find(list.begin(), list.end(), value) == list.end()) list.push_back(value);
}

/// Null is always allowed, and stands for the default.
void allow_type(Json& schema, const char* type) {
  if (!schema.contains("type")) schema["type"] = {"null"};
  add_once(schema["type"], type);
}

/// The schema of an option, below those of the objects and lists that it lies in.
Json& schema_at(Json& schema, std::string_view path) {
  const std::string name(path.substr(0, path.find('.')));
  const bool is_element = name.find_first_not_of("0123456789") == std::string::npos;
  allow_type(schema, is_element ? "array" : "object");
  if (!is_element && !schema.contains("additionalProperties"))
    schema["additionalProperties"] = false;
  Json& inner = is_element ? schema["items"] : schema["properties"][name];
  return name.size() == path.size() ? inner : schema_at(inner, path.substr(name.size() + 1));
}

void add_range(Json& schema, Range range) {
  const auto bound = [&](const char* key, double value) {
    if (!std::isfinite(value)) return;
    const bool whole = value == std::floor(value) && std::abs(value) < 1e15;
    schema[key] = whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
  };
  bound("minimum", range.low);
  bound("maximum", range.high);
}

void allow_form(Json& schema, ValueKind::Form form, Range range) {
  using enum ValueKind::Form;
  if (form == number || form == schedule || form == integer) {
    allow_type(schema, form == integer ? "integer" : "number");
    add_range(schema, range);
  }
  if (form == count_or_all) {
    allow_form(schema, integer, range);
    allow_type(schema, "string");
    schema["pattern"] = "^all$";
  }
  if (form == text_or_object || form == flag_or_object) {
    allow_form(schema, form == text_or_object ? text : flag, range);
    allow_form(schema, object, range);
  }
  if (form == flag) allow_type(schema, "boolean");
  if (form == text || form == choice || form == paths) allow_type(schema, "string");
  if (form == paths || form == integers || form == sections || form == list)
    allow_type(schema, "array");
  if (form == paths) schema["items"]["type"] = "string";
  if (form == integers) allow_form(schema["items"], integer, range);
  if (form == schedule || form == object) allow_type(schema, "object");
  if (form == object) schema["additionalProperties"] = true;
}

void describe_option(Json& schema, const std::vector<const Declaration*>& declarations) {
  const Declaration& first = *declarations.front();
  Range widest = first.kind.range;
  for (const Declaration* each : declarations) {
    widest = {std::min(widest.low, each->kind.range.low),
              std::max(widest.high, each->kind.range.high)};
  }
  const auto all = [&](auto holds) { return std::ranges::all_of(declarations, holds); };
  schema["description"] = first.help;
  // Some agents add conditions of their own to the one that all share.
  const auto length = [](auto* each) { return each->condition.size(); };
  const std::string& shared = std::ranges::min(declarations, {}, length)->condition;
  if (!shared.empty() && all([&](auto* each) { return each->condition.ends_with(shared); })) {
    schema["description"] = first.help + "; only if " + shared;
  }
  for (const Declaration* each : declarations) allow_form(schema, each->kind.form, widest);
  if (all([](auto* each) { return each->kind.form == ValueKind::Form::choice; })) {
    for (const Declaration* each : declarations) {
      for (const std::string& choice : each->kind.choices) add_once(schema["enum"], choice);
    }
    schema["enum"].push_back(nullptr);
  }
  if (!first.fallback.empty() &&
      all([&](auto* each) { return each->fallback == first.fallback; })) {
    schema["default"] = parse_json(first.fallback);
  }
}

/// With every index of a list as 0.
std::string general_path(const std::string& path) {
  const std::size_t dot = path.find('.');
  const std::string name = path.substr(0, dot);
  return (name.find_first_not_of("0123456789") == std::string::npos ? "0" : name) +
         (dot == std::string::npos ? "" : "." + general_path(path.substr(dot + 1)));
}

}  // namespace

Json schema_of(const std::vector<Declaration>& options) {
  std::vector<std::string> order;
  std::map<std::string, std::vector<const Declaration*>> by_path;
  for (const Declaration& option : options) {
    const std::string path = general_path(option.path);
    if (!by_path.contains(path)) order.push_back(path);
    by_path[path].push_back(&option);
  }
  Json schema = Json::object();
  for (const std::string& path : order) describe_option(schema_at(schema, path), by_path[path]);
  return schema;
}

}  // namespace troupe

#include "option_reading.h"

#include <charconv>

namespace troupe {
namespace {

std::string with_range(std::string_view kind, Range range) {
  const auto text = [](double x) { return fmt::format("{}", x); };
  if (std::isinf(range.low) && std::isinf(range.high)) return std::string(kind);
  if (std::isinf(range.high)) return fmt::format("{} of at least {}", kind, text(range.low));
  if (std::isinf(range.low)) return fmt::format("{} of at most {}", kind, text(range.high));
  return fmt::format("{} from {} to {}", kind, text(range.low), text(range.high));
}

}  // namespace

std::optional<double> to_number(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (!value.is_string()) return std::nullopt;
  std::string_view text = trimmed(value);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::string ValueKind::describe() const {
  const std::string list = fmt::format("a list of up to {}", kMaxListLength);
  switch (form) {
    case Form::number:
      return with_range("a number", range);
    case Form::integer:
      return with_range("a whole number", range);
    case Form::count_or_all:
      return with_range("a whole number", range) + ", or all";
    case Form::flag:
      return "true or false";
    case Form::text:
      return "a string";
    case Form::paths:
      return "a path or a list of paths";
    case Form::choice:
      return "one of " + join(choices);
    case Form::integers:
      return with_range(list + " whole numbers", range);
    case Form::schedule:
      return with_range("a number", range) + ", or a schedule";
    case Form::sections:
      return list + " objects";
    case Form::flag_or_object:
      return "true, false or an object";
    case Form::text_or_object:
      return "a string or an object";
    case Form::list:
      return "a list";
    default:
      return "an object";
  }
}

}  // namespace troupe

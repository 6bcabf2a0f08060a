#include "flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "progress_display.h"
#include "text.h"
#include "troupe/error.h"

namespace troupe::cli {
namespace {

template <class Number>
std::optional<Number> number_in(const std::string& text) {
  Number number{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error != std::errc() || end != last) return std::nullopt;
  return number;
}

}  // namespace

CLI::Option* add_text(CLI::App& command, const std::string& flag, std::optional<std::string>& value,
                      const std::string& kind, const std::string& help) {
  return command
      .add_option_function<std::string>(
          flag, [&value](const std::string& text) { value = text; }, help)
      ->type_name(kind);
}

void add_out(CLI::App& command, std::string& path, const std::string& kind,
             const std::string& help) {
  command.add_option("--out", path, help)->type_name(kind)->required();
}

void add_repeated(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                  const std::string& kind, const std::string& help) {
  command.add_option(flag, values, help + "; may be repeated")
      ->type_name(kind)
      ->allow_extra_args(false);
}

CLI::Option* add_choice(CLI::App& command, const std::string& flag, std::string& value,
                        const std::vector<std::string>& choices, const std::string& help) {
  return command.add_option(flag, value, fmt::format("{}; {} by default", help, value))
      ->type_name(join(choices, "|"))
      ->check([choices](const std::string& text) -> std::string {
        if (std::ranges::count(choices, text) > 0) return "";
        return fmt::format("cannot be \"{}\"{}", text, suggest(text, choices));
      });
}

void add_seconds(CLI::App& command, const std::string& flag, double& value,
                 const std::string& help) {
  command.add_option(flag, value, help)
      ->type_name("SECONDS")
      ->check([](const std::string& text) -> std::string {
        const std::optional<double> seconds = number_in<double>(text);
        if (seconds && std::isfinite(*seconds) && *seconds >= 0) return "";
        return fmt::format("must be a number of seconds from 0, not \"{}\"", text);
      });
}

void add_real(CLI::App& command, const std::string& flag, double& value, const std::string& kind,
              double most, const std::string& help) {
  command.add_option(flag, value, help)
      ->type_name(kind)
      ->check([most](const std::string& text) -> std::string {
        const std::optional<double> number = number_in<double>(text);
        if (number && *number >= 0 && *number <= most) return "";
        return fmt::format("must be a number from 0 to {}, not \"{}\"", most, text);
      });
}

CLI::Validator whole_number(std::int64_t least, std::int64_t most) {
  const auto rewrite = [least, most](std::string& text) -> std::string {
    const std::optional<std::int64_t> number = number_in<std::int64_t>(text);
    if (!number || *number < least || *number > most) {
      return fmt::format("must be a whole number from {} to {}, in digits, not \"{}\"", least,
                         with_commas(most), text);
    }
    text = std::to_string(*number);
    return "";
  };
  return {rewrite, ""};
}

void refuse_unknown_flags(const CLI::App& command) {
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  for (const std::string& word : command.remaining()) {
    if (!word.starts_with("--") || word == "--") continue;
    const std::string flag = word.substr(0, word.find('='));
    throw ConfigError(
        fmt::format("{} has no flag {}{}", command.get_name(), flag, suggest(flag, known)));
  }
}

}  // namespace troupe::cli

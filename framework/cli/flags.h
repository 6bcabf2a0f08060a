// The kinds of flags that commands have, with their help and their errors.
#pragma once

#include <CLI/App.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace troupe::cli {

/// `kind` stands for the value in the help, as in FILE.
CLI::Option* add_text(CLI::App& command, const std::string& flag, std::optional<std::string>& value,
                      const std::string& kind, const std::string& help);

/// The required flag --out.
void add_out(CLI::App& command, std::string& path, const std::string& kind,
             const std::string& help);

/// Each use of the flag adds one value.
void add_repeated(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                  const std::string& kind, const std::string& help);

CLI::Option* add_choice(CLI::App& command, const std::string& flag, std::string& value,
                        const std::vector<std::string>& choices, const std::string& help);

void add_seconds(CLI::App& command, const std::string& flag, double& value,
                 const std::string& help);

/// Takes a number from 0 to `most`.
void add_real(CLI::App& command, const std::string& flag, double& value, const std::string& kind,
              double most, const std::string& help);

/// Takes decimal digits alone, so that 010 is ten.
CLI::Validator whole_number(std::int64_t least, std::int64_t most);

/// `Number` is an integer type that holds `most`, or an optional one.
template <class Number>
void add_number(CLI::App& command, const std::string& flag, Number& value, std::int64_t least,
                std::int64_t most, const std::string& help) {
  command
      .add_option_function<std::int64_t>(
          flag, [&value](std::int64_t number) { value = static_cast<Number>(number); }, help)
      ->type_name("N")
      ->transform(whole_number(least, most));
}

/// A positional argument, which the usage line calls `name`.
template <class Value>
void add_argument(CLI::App& command, const std::string& name, Value& value,
                  const std::string& help) {
  command.add_option(name, value, help)->type_name("")->required();
}

/// Throws `ConfigError`, with a suggestion, if parsing met a flag that the command does not have.
void refuse_unknown_flags(const CLI::App& command);

}  // namespace troupe::cli

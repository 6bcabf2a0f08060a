#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "commands.h"
#include "console.h"

namespace troupe::cli {

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("/._-:", c) != nullptr;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

void print_result(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw Error(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
}

void print_notice(const std::string& text) {
  std::string line = "troupe: ";
  for (const char c : text) {
    const bool control = (c >= 0 && c < ' ' && c != '\n') || c == '\x7f';
    line += control ? fmt::format("\\x{:02x}", static_cast<int>(c)) : std::string(1, c);
  }
  write_to_console(line + "\n");
}

}  // namespace troupe::cli

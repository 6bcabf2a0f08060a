#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "commands.h"
#include "files.h"
#include "modules.h"
#include "text.h"

namespace troupe::cli {
namespace {

/// A template is a working project, whose name is replaced wherever it appears.
std::string placeholder_of(const std::string& kind) { return "my_" + kind; }

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

void require_usable_name(const std::string& kind, const std::string& name, const Catalog& catalog) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > 64 || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::ranges::all_of(name, is_plain)) {
    throw ConfigError(fmt::format(
        "\"{}\" cannot be a name: use a letter, then up to 63 letters, digits, _ and -", name));
  }
  const std::string list = kind == "agent" || kind == "op" ? kind : "env";
  const std::vector<std::string> taken = list == "env"     ? keys_of(catalog.envs())
                                         : list == "agent" ? keys_of(catalog.agents())
                                                           : keys_of(catalog.ops()->all());
  if (std::ranges::any_of(taken,
                          [&](const std::string& other) { return same_name(other, name); })) {
    throw ConfigError(fmt::format("the name {} is taken; see troupe list {}s", name, list));
  }
  if (std::filesystem::exists(name) &&
      !(std::filesystem::is_directory(name) && std::filesystem::is_empty(name))) {
    throw ConfigError(name + " exists; choose another name");
  }
}

std::string quoted_for_cmake(std::string text) {
  for (const std::string special : {"\\", "\"", "$"})
    text = replaced(text, special, "\\" + special);
  return "\"" + text + "\"";
}

}  // namespace

int new_project(const std::string& kind, const std::string& name, const Catalog& catalog) {
  const std::vector<std::string> kinds{"env", "game", "resident", "agent", "op"};
  if (std::ranges::count(kinds, kind) == 0) {
    throw ConfigError(fmt::format("there is no kind \"{}\"{}", kind, suggest(kind, kinds)));
  }
  require_usable_name(kind, name, catalog);
  const std::string placeholder = placeholder_of(kind);
  const std::string found_here =
      "find_package(Troupe REQUIRED HINTS " + quoted_for_cmake(installed_path("")) + ")";
  const std::filesystem::directory_iterator sources(installed_path("share/troupe/examples") /
                                                    placeholder);
  make_folders(name);
  for (const Path& source : sources) {
    const std::string text = replaced(File(source, O_RDONLY).read_all(), placeholder, name);
    write_output(Path(name) / replaced(source.filename(), placeholder, name),
                 replaced(text, "find_package(Troupe REQUIRED)", found_here));
  }
  print_notice(
      fmt::format("wrote {0}/; to build and train it:\n"
                  "  cmake -S {0} -B {0}/build && cmake --build {0}/build\n"
                  "  troupe train {0}/experiment.json",
                  name));
  print_result(name + "\n");
  return 0;
}

}  // namespace troupe::cli

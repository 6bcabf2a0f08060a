#include "provenance.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "config_changes.h"
#include "text.h"
#include "wildcards.h"

namespace troupe {
namespace {

namespace fs = std::filesystem;

constexpr int kProvenanceVersion = 1;

/// Links are followed in all but the last part, since a plug-in is known by its file's name.
Path real_path(const Path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored)
             ? fs::weakly_canonical(path, ignored)
             : fs::weakly_canonical(path.parent_path(), ignored) / path.filename();
}

std::map<std::string, Provenance::Code> code_of(const Experiment& experiment) {
  std::map<std::string, Provenance::Code> code;
  const auto add = [&](const std::string& name, const Path& file) {
    code[name] = {real_path(file), digest_of_file(file)};
  };
  for (const Path file : value_at(parse_json(experiment.resolved), "plugins"))
    add("plug-in " + file.filename().string(), file);
  for (const EnvSetup* env : experiment.all_envs()) {
    for (const auto& [module, file] : env->modules) add("module " + module, file);
  }
  return code;
}

}  // namespace

Provenance Provenance::of(const Experiment& experiment, const Path& folder,
                          std::optional<Source> from) {
  Provenance provenance{own_user_mark(), {}, code_of(experiment), std::move(from)};
  const Path run = fs::weakly_canonical(fs::absolute(folder));
  const Json config = parse_json(experiment.resolved);
  for (const Declaration& option : experiment.declarations) {
    if (option.kind.form != ValueKind::Form::paths) continue;
    for (const std::string path : value_at(config, option.path))
      provenance.paths[option.path][path] = real_path(path).lexically_relative(run);
  }
  for (auto& [name, code] : provenance.code) code.file = Path(code.file).lexically_relative(run);
  return provenance;
}

Provenance Provenance::parse(std::string_view bytes) {
  try {
    const Json json = parse_json(bytes);
    if (json.at("format_version") > kProvenanceVersion)
      throw ConfigError("a newer Troupe wrote it");
    Provenance provenance{json.at("user"), json.at("paths")};
    for (const auto& [name, code] : json.at("code").items())
      provenance.code[name] = {code.at("file"), code.at("digest")};
    if (const Json& from = json.at("from"); !from.is_null())
      provenance.from = {from.at("run"), from.at("weights"), from.at("steps")};
    return provenance;
  } catch (const Json::exception& error) {
    throw ConfigError(error.what());
  }
}

std::string Provenance::text() const {
  Json json{{"format_version", kProvenanceVersion},
            {"user", user},
            {"from", nullptr},
            {"paths", paths},
            {"code", Json::object()}};
  if (from) json["from"] = {{"run", from->run}, {"weights", from->weights}, {"steps", from->steps}};
  for (const auto& [name, each] : code)
    json["code"][name] = {{"file", each.file}, {"digest", each.digest}};
  return json_text(json, 2) + "\n";
}

Json Provenance::relocated(Json config, const Path& folder) const {
  const auto place_now = [&](const std::string& before, const std::string& relative) {
    std::error_code ignored;
    Path now = (folder / relative).lexically_normal();
    if (!now.has_filename()) now = now.parent_path();
    // A relative path leads to some folder from anywhere, so one counts only if it has the code.
    const auto lies_within = [&](const auto& entry) {
      const Path file = (folder / entry.second.file).lexically_normal();
      return *file.lexically_relative(now).begin() != ".." && fs::exists(file, ignored);
    };
    const bool came_along = now != real_path(before) &&
                            (fs::is_directory(now, ignored) ? std::ranges::any_of(code, lies_within)
                                                            : !expand_wildcards(now).empty());
    return came_along ? now.string() : before;
  };
  for (const auto& [key, relatives] : paths) {
    Json list = value_at(config, key);
    if (!list.is_array()) continue;
    for (Json& path : list) {
      if (path.is_string() && relatives.contains(path)) path = place_now(path, relatives.at(path));
    }
    set_value_at(config, key, list);
  }
  return config;
}

CodeDigests Provenance::digests() const {
  CodeDigests all;
  for (const auto& [name, each] : code) all[name] = each.digest;
  return all;
}

std::vector<std::string> changed_code(const CodeDigests& before, const Experiment& experiment) {
  std::vector<std::string> changed;
  for (const auto& [name, now] : code_of(experiment)) {
    if (before.contains(name) && before.at(name) != now.digest)
      changed.push_back(fmt::format("the {} ({})", name, now.file));
  }
  return changed;
}

std::string own_user_mark() {
  const char* state = std::getenv("XDG_STATE_HOME");
  const Path file =
      path_from("", state != nullptr && *state == '/' ? state : "~/.local/state") / "troupe/user";
  try {
    if (!file.is_absolute()) throw Error("there is no home");
    if (!fs::exists(file)) {
      // By a link, so that of several processes that start at once, all get the first one's.
      const Path own = file.string() + "-" + random_name();
      write_output(own, random_name());
      std::error_code taken;
      fs::create_hard_link(own, file, taken);
      fs::remove(own);
    }
    return File(file, O_RDONLY).read_at(0, 32);
  } catch (const std::exception&) {
    return fmt::format("uid {}", ::geteuid());  // for a user without a home to write in
  }
}

std::string digest_of_file(const Path& file) {
  const std::string bytes = File(file, O_RDONLY).read_all();
  return fmt::format("xxh3:{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

}  // namespace troupe

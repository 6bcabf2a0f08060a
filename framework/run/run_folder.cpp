#include "run_folder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include "modules.h"
#include "stored_config.h"

namespace troupe {
namespace {

constexpr std::string_view kCheckpointEnding = ".safetensors";

Folder open_run_folder(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored))
    throw ConfigError("there is no run folder " + path.string());
  if (!RunReader::holds_run(path)) {
    throw ConfigError(fmt::format("{} is not a run folder: it has no {}{}", path.string(),
                                  kConfigFile,
                                  std::filesystem::exists(path / "plan.json", ignored)
                                      ? "; a sweep's runs are its trial-NNN/seed-N"
                                      : ""));
  }
  return Folder(path);
}

}  // namespace

Path checkpoint_file(const std::string& name) {
  return Path(kCheckpointsFolder) / (name + std::string(kCheckpointEnding));
}

Json object_in_file(const Folder& folder, const Path& name) {
  const Json json = Json::parse(folder.read(name).value_or(""), nullptr, false);
  return json.is_object() ? json : Json::object();
}

Config load_config(const Path& file) {
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  std::error_code ignored;
  if (const Path shipped = installed_path("share/troupe/experiments");
      folder == "experiments" && !std::filesystem::exists(file, ignored) &&
      std::filesystem::exists(shipped / file.filename(), ignored)) {
    throw ConfigError(fmt::format("there is no file {}, but Troupe comes with one; copy it from {}",
                                  file.string(), shipped.string()));
  }
  const bool is_a_runs =
      file.filename() == kConfigFile && std::filesystem::exists(folder / kProvenanceFile, ignored);
  return is_a_runs ? RunReader(folder).config() : Config::load(file);
}

bool RunReader::holds_run(const Path& path) {
  const auto has = [&](const Path& name) {
    std::error_code ignored;
    return std::filesystem::exists(path / name, ignored);
  };
  // With no metrics, a checkpoint is the leftover of a start that was killed.
  return has(kConfigFile) ||
         (has(kMetricsFile) && (has(checkpoint_file("last")) || has(checkpoint_file("previous"))));
}

RunReader::RunReader(const Path& path) : RunReader(open_run_folder(path)) {}

RunReader::RunReader(Folder folder) : folder_(std::move(folder)) {
  try {
    if (const auto text = folder_.read(kProvenanceFile)) provenance_ = Provenance::parse(*text);
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format(
        "{} cannot be used: {}; without that file the run opens as one of release 0.1 does",
        (path() / kProvenanceFile).string(), error.what()));
  }
}

Json RunReader::up_to_date(Json config) const {
  config = with_later_keys(std::move(config));
  return provenance_ ? provenance_->relocated(std::move(config), folder_.location()) : config;
}

Config RunReader::config() const {
  const Path file = path() / kConfigFile;
  const Json json = folder_.has(kConfigFile)
                        ? Config::load(file).json()
                        : parse_json(newest_checkpoint([](const std::string&) {}).value().config);
  return Config::parse(json_text(up_to_date(json)), file, path());
}

Json RunReader::config_in(const Checkpoint& checkpoint) const {
  return up_to_date(parse_json(checkpoint.config));
}

std::vector<std::string> RunReader::checkpoint_names() const {
  std::vector<std::string> names;
  for (const Path file : folder_.list(kCheckpointsFolder)) {
    if (file.extension() == kCheckpointEnding) names.push_back(file.stem());
  }
  return names;
}

std::optional<Checkpoint> RunReader::checkpoint(const std::string& name) const {
  const Path file = checkpoint_file(name);
  std::optional<File> opened;
  try {
    opened = folder_.open(file, O_RDONLY);
  } catch (const Error&) {
    if (!folder_.has(file)) return std::nullopt;
    opened = folder_.open(file, O_RDONLY);  // training may have been renaming it
  }
  return read_checkpoint(*opened);
}

std::optional<Checkpoint> RunReader::newest_checkpoint(const Notice& notice) const {
  std::string damage;
  for (const char* name : {"last", "previous"}) {
    try {
      std::optional<Checkpoint> whole = checkpoint(name);
      if (whole && !damage.empty()) {
        notice(fmt::format("{}using {} from step {}", damage,
                           (path() / checkpoint_file(name)).string(), whole->steps));
      }
      if (whole) return whole;
    } catch (const DamagedCheckpoint& error) {
      damage += fmt::format("{}; ", error.what());
    }
  }
  if (damage.empty()) return std::nullopt;
  throw Error(damage +
              "no whole checkpoint is left to go on from. If the run has another, such as best, "
              "--weights names it, also for a new run with troupe train --from");
}

}  // namespace troupe

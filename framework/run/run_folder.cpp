#include "run_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "reports.h"

namespace troupe {
namespace {

namespace fs = std::filesystem;

constexpr const char* kConfigFile = "config.json";
constexpr const char* kMetricsFile = "metrics.jsonl";
constexpr const char* kSummaryFile = "summary.json";

Path checkpoint_in(const Path& folder, const std::string& name) {
  return folder / "checkpoints" / (name + ".safetensors");
}

bool is_present(const Path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

void make_folders(const Path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw Error(fmt::format("cannot create {}: {}", path.string(), error.message()));
}

File lock_folder(const Path& path) {
  File folder(path, O_RDONLY | O_DIRECTORY);
  if (!folder.try_lock()) throw Error(path.string() + " is in use by another troupe process");
  return folder;
}

/// config.json comes last: a folder is a run once it has one.
void populate(const Path& folder, const std::string& config, const Checkpoint* first) {
  if (first != nullptr) {
    const Path last = checkpoint_in(folder, "last");
    make_folders(last.parent_path());
    move_file(write_checkpoint(last, *first), last);
  }
  replace_file(folder / kConfigFile, config);
}

void require_unused(const Path& path) {
  if (RunReader::holds_run(path)) {
    throw ConfigError(fmt::format(
        "{0} already holds a run; go on with \"troupe resume {0}\", or choose another --out",
        path.string()));
  }
  if (!fs::is_directory(path)) throw ConfigError(path.string() + " exists and is not a folder");
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (entry.path().filename() == std::string(kConfigFile) + ".partial") continue;
    throw ConfigError(path.string() + " is not empty; a run needs a folder of its own");
  }
}

std::optional<Checkpoint> read_if_whole(const Path& path) {
  try {
    if (is_present(path)) return read_checkpoint(path);
  } catch (const DamagedCheckpoint&) {
    move_file(path, path.string() + ".damaged");
  }
  return std::nullopt;
}

}  // namespace

bool RunReader::holds_run(const Path& path) { return is_present(path / kConfigFile); }

RunReader::RunReader(Path path) : path_(std::move(path)) {
  if (!is_present(path_)) throw ConfigError("there is no run folder " + path_.string());
  if (!holds_run(path_)) {
    throw ConfigError(
        fmt::format("{} is not a run folder: it has no {}", path_.string(), kConfigFile));
  }
}

Config RunReader::config() const { return Config::load(path_ / kConfigFile); }

Path RunReader::checkpoint_path(const std::string& name) const {
  return checkpoint_in(path_, name);
}

std::optional<Checkpoint> RunReader::newest_checkpoint(const Notice& notice) const {
  std::string damage;
  for (const char* name : {"last", "previous"}) {
    const Path path = checkpoint_path(name);
    if (!is_present(path)) continue;
    try {
      Checkpoint checkpoint = read_checkpoint(path);
      if (!damage.empty()) {
        notice(fmt::format("{}using {} from step {}", damage, path.string(), checkpoint.steps));
      }
      return checkpoint;
    } catch (const DamagedCheckpoint& error) {
      damage += fmt::format("{}; ", error.what());
    }
  }
  if (damage.empty()) return std::nullopt;
  throw Error(damage + "no whole checkpoint is left. Move the damaged files away to start over");
}

RunWriter::RunWriter(const Path& path, File lock)
    : reader_(path),
      lock_(std::move(lock)),
      metrics_(path / kMetricsFile, O_RDWR | O_CREAT | O_APPEND) {
  make_folders(reader_.checkpoint_path("last").parent_path());
}

RunWriter RunWriter::create(const Path& path, const std::string& config, const Checkpoint* first) {
  if (is_present(path)) {
    require_unused(path);
    File lock = lock_folder(path);
    require_unused(path);  // again, now that nobody else can fill it
    populate(path, config, first);
    return {path, std::move(lock)};
  }
  // Built under another name and then renamed, so the folder never exists without its config.
  Path target = fs::absolute(path).lexically_normal();
  if (!target.has_filename()) target = target.parent_path();
  make_folders(target.parent_path());
  const Path staging = target.parent_path() / fmt::format(".troupe-{}.partial", ::getpid());
  try {
    make_folders(staging);
    File lock = lock_folder(staging);
    populate(staging, config, first);
    move_file(staging, target);
    return {path, std::move(lock)};
  } catch (const Error& error) {
    std::error_code ignored;
    fs::remove_all(staging, ignored);
    if (is_present(path)) require_unused(path);  // another process was quicker
    throw Error(fmt::format("cannot create the run {}: {}", path.string(), error.what()));
  }
}

RunWriter RunWriter::open(const Path& path) { return {path, lock_folder(RunReader(path).path())}; }

void RunWriter::rewind(std::int64_t steps, const std::string& config) {
  read_if_whole(reader_.checkpoint_path("last"));
  if (const auto best = read_if_whole(reader_.checkpoint_path("best"))) best_score_ = best->score;

  const std::string lines = metrics_.read_all();
  std::size_t kept = 0;
  for (std::size_t end = 0; (end = lines.find('\n', kept)) != std::string::npos; kept = end + 1) {
    if (steps_of_line(std::string_view(lines).substr(kept, end - kept)) > steps) break;
  }
  metrics_.truncate(kept);
  std::error_code ignored;
  fs::remove(reader_.path() / kSummaryFile, ignored);
  replace_file(reader_.path() / kConfigFile, config);
}

void RunWriter::log(const std::string& line) { metrics_.write(line); }

void RunWriter::save_last(const Checkpoint& checkpoint) {
  metrics_.sync();  // a checkpoint must never be ahead of the metrics
  const Path last = reader_.checkpoint_path("last");
  const Path partial = write_checkpoint(last, checkpoint);
  if (is_present(last)) move_file(last, reader_.checkpoint_path("previous"));
  move_file(partial, last);
}

void RunWriter::offer_best(const Checkpoint& checkpoint) {
  if (checkpoint.score < best_score_) return;
  const Path best = reader_.checkpoint_path("best");
  move_file(write_checkpoint(best, checkpoint), best);
  best_score_ = checkpoint.score;
}

void RunWriter::save_summary(const std::string& json) {
  replace_file(reader_.path() / kSummaryFile, json);
}

}  // namespace troupe

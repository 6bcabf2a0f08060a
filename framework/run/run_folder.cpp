#include "run_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "direction.h"
#include "log_line.h"
#include "reports.h"

namespace troupe {
namespace {

namespace fs = std::filesystem;

Path checkpoint_in(const Path& folder, const std::string& name) {
  return folder / "checkpoints" / (name + ".safetensors");
}

bool is_present(const Path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

File lock_folder(const Path& path) {
  File folder(path, O_RDONLY | O_DIRECTORY);
  if (!folder.try_lock()) throw Error(path.string() + " is in use by another troupe process");
  return folder;
}

/// A folder is a run once it has its config.json, so that gets its name last. Until then its
/// partial file marks whatever is there as the leftovers of a start that was killed.
void populate(const Path& folder, std::string_view config, const Checkpoint* first) {
  const Path partial = write_partial(folder / kConfigFile, {&config, 1});
  const Path last = checkpoint_in(folder, "last");
  std::error_code ignored;
  fs::remove(last, ignored);
  if (first != nullptr) {
    make_folders(last.parent_path());
    move_file(write_checkpoint(last, *first), last);
  }
  move_file(partial, folder / kConfigFile);
}

void require_unused(const Path& path) {
  if (RunReader::holds_run(path)) {
    throw ConfigError(
        fmt::format("{} already holds a run; go on with troupe resume, or choose another --out",
                    path.string()));
  }
  if (!fs::is_directory(path)) throw ConfigError(path.string() + " exists and is not a folder");
  const std::string marker = std::string(kConfigFile) + ".partial";
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    const Path name = entry.path().filename();
    if (name == marker || (name == "checkpoints" && is_present(path / marker))) continue;
    throw ConfigError(path.string() + " is not empty; a run needs a folder of its own");
  }
}

struct KeptLog {
  std::string lines;
  std::int64_t steps = 0;  ///< These two are of the last line.
  double seconds = 0;
};

/// Drops the lines past step `steps`, and a half-written one.
KeptLog cut_log(const Path& path, std::int64_t steps) {
  if (!is_present(path)) return {};
  File log(path, O_RDWR);
  KeptLog kept{log.read_all()};
  std::optional<std::size_t> first_past;
  const std::size_t whole = read_log_lines(kept.lines, [&](const LogLine& line) {
    if (!first_past && line.steps > steps) first_past = line.begin;
    if (first_past) return;
    kept.steps = line.steps;
    kept.seconds = line.seconds;
  });
  kept.lines.resize(first_past.value_or(whole));
  log.truncate(kept.lines.size());
  return kept;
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
    throw ConfigError(fmt::format(
        "{} is not a run folder: it has no {}{}", path_.string(), kConfigFile,
        is_present(path_ / "plan.json") ? "; a sweep's runs are its trial-NNN/seed-N" : ""));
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
    } catch (const Error&) {
      if (is_present(path)) throw;  // otherwise training has just renamed it
    }
  }
  if (damage.empty()) return std::nullopt;
  throw Error(damage +
              "no whole checkpoint is left to go on from. Move the damaged files away to start "
              "over, or copy best.safetensors, if there is one, over last.safetensors");
}

RunWriter::RunWriter(const Path& path, File lock, const std::string* new_config)
    : reader_(path),
      lock_(std::move(lock)),
      metrics_(path / kMetricsFile, O_WRONLY | O_CREAT | O_APPEND),
      replay_(path / "checkpoints/replay") {
  make_folders(reader_.checkpoint_path("last").parent_path());
  if (new_config != nullptr) events_.emplace(path, *new_config, 0);
}

RunWriter RunWriter::create(const Path& path, const std::string& config, const Checkpoint* first) {
  if (is_present(path)) {
    require_unused(path);
    File lock = lock_folder(path);
    require_unused(path);  // again, now that nobody else can fill it
    populate(path, config, first);
    return {path, std::move(lock), &config};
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
    return {path, std::move(lock), &config};
  } catch (const Error& error) {
    std::error_code ignored;
    fs::remove_all(staging, ignored);
    if (is_present(path)) require_unused(path);  // another process was quicker
    throw Error(fmt::format("cannot create the run {}: {}", path.string(), error.what()));
  }
}

RunWriter RunWriter::open(const Path& path) { return {path, lock_folder(RunReader(path).path())}; }

std::int64_t RunWriter::rewind(std::int64_t steps, const std::string& config) {
  read_if_whole(reader_.checkpoint_path("last"));
  if (const auto best = read_if_whole(reader_.checkpoint_path("best"))) {
    best_score_ = best->score;
    best_task_ = played_task_in(best->tensors);
  }
  const KeptLog evaluations = cut_log(reader_.path() / kEvaluationsFile, steps);
  const KeptLog metrics = cut_log(reader_.path() / kMetricsFile, steps);
  events_.emplace(reader_.path(), config, metrics.seconds);
  events_->add(metrics.lines);
  events_->add(evaluations.lines, kEvaluationPrefix);
  std::error_code ignored;
  fs::remove(reader_.path() / kSummaryFile, ignored);
  replace_file(reader_.path() / kConfigFile, config);
  return evaluations.steps;
}

std::optional<Path> RunWriter::retire_best() {
  const Path best = reader_.checkpoint_path("best");
  if (!is_present(best)) return std::nullopt;
  Path retired = reader_.checkpoint_path("best-1");
  for (int i = 2; is_present(retired); ++i)
    retired = reader_.checkpoint_path(fmt::format("best-{}", i));
  move_file(best, retired);
  best_score_.reset();
  return retired;
}

void RunWriter::log(const std::string& line) {
  metrics_.write(line);
  if (events_) events_->add(line);
}

void RunWriter::save_last(const Checkpoint& checkpoint) {
  metrics_.sync();  // a checkpoint must never be ahead of the metrics
  if (checkpoint.replay) replay_.append(*checkpoint.replay);
  const Path last = reader_.checkpoint_path("last");
  const Path partial = write_checkpoint(last, checkpoint);
  if (is_present(last)) move_file(last, reader_.checkpoint_path("previous"));
  move_file(partial, last);
  if (checkpoint.replay) replay_.prune(*checkpoint.replay);
}

void RunWriter::save_evaluation(const Checkpoint& checkpoint, const EpisodeSummary& episodes) {
  const std::optional<std::int64_t> task = played_task_in(checkpoint.tensors);
  if (std::exchange(best_task_, task) != task) retire_best();
  if (episodes.mean_return >= best_score_) {
    Checkpoint scored = checkpoint;
    scored.score = episodes.mean_return;
    const Path best = reader_.checkpoint_path("best");
    move_file(write_checkpoint(best, scored), best);
    best_score_ = scored.score;
  }
  const std::string line = evaluation_line(checkpoint.steps, checkpoint.seconds, task, episodes);
  File(reader_.path() / kEvaluationsFile, O_WRONLY | O_CREAT | O_APPEND).write(line);
  if (events_) events_->add(line, kEvaluationPrefix);
}

void RunWriter::save_status(const std::string& json) {
  const Path path = reader_.path() / kStatusFile, partial = path.string() + ".partial";
  File(partial, O_WRONLY | O_CREAT | O_TRUNC).write(json);
  std::error_code ignored;
  fs::rename(partial, path, ignored);
}

void RunWriter::save_summary(const std::string& json) {
  replace_file(reader_.path() / kSummaryFile, json);
}

}  // namespace troupe

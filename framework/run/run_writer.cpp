#include "run_writer.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

namespace troupe {
namespace {

[[noreturn]] void fail_as_in_use(const Folder& folder) {
  throw Error(folder.path().string() + " is in use by another troupe process");
}

FolderLock lock_run(const Folder& folder, bool make_file = true) {
  FolderLock lock;
  if (!lock.try_lock(folder, make_file)) fail_as_in_use(folder);
  return lock;
}

/// A folder is a run once it has its config.json, so that gets its name last. Until then its
/// partial file marks whatever is there as the leftovers of a start that was killed.
void populate(const Folder& folder, std::string_view config, const Provenance& provenance,
              const Checkpoint* first) {
  const Path partial = folder.write_partial(kConfigFile, {&config, 1});
  const std::string text = provenance.text();
  const std::string_view whole = text;
  folder.move(folder.write_partial(kProvenanceFile, {&whole, 1}), kProvenanceFile, false);
  folder.make(kCheckpointsFolder);
  folder.remove(checkpoint_file("last"));
  folder.remove(kSavedMark);
  if (first != nullptr) CheckpointKeeper(folder, provenance.digests()).save_last(*first);
  folder.move(partial, kConfigFile);
}

void require_unused(const Path& path) {
  if (RunReader::holds_run(path)) {
    throw ConfigError(
        fmt::format("{} already holds a run; go on with troupe resume, or choose another --out",
                    path.string()));
  }
  if (!std::filesystem::is_directory(path))
    throw ConfigError(path.string() + " exists and is not a folder");
  const Folder folder(path);
  const bool was_begun = folder.has(std::string(kConfigFile) + ".partial");
  for (const std::string& name : folder.list(".")) {
    const bool is_leftover = name == kCheckpointsFolder || name == kSavedMark ||
                             name.starts_with(kConfigFile) || name.starts_with(kProvenanceFile);
    if (name == kLockFile || (was_begun && is_leftover)) continue;
    throw ConfigError(path.string() + " is not empty; a run needs a folder of its own");
  }
}

/// Builds the folder under another name and then renames it, so that it never exists without its
/// config. Gives its lock.
FolderLock create_folder(const Path& path, const std::function<void(const Folder&)>& fill) {
  Path target = std::filesystem::absolute(path).lexically_normal();
  if (!target.has_filename()) target = target.parent_path();
  make_folders(target.parent_path());
  const Folder parent(target.parent_path());
  const Path staging = fmt::format(".troupe-{}.partial", random_name());
  try {
    parent.make(staging);
    FolderLock lock = lock_run(parent.inner(staging));
    fill(parent.inner(staging));
    parent.move(staging, target.filename());
    return lock;
  } catch (const Error& error) {
    std::error_code ignored;
    std::filesystem::remove_all(parent.path() / staging, ignored);
    if (parent.has(target.filename())) require_unused(path);  // another process was quicker
    throw Error(fmt::format("cannot create the run {}: {}", path.string(), error.what()));
  }
}

}  // namespace

RunWriter::RunWriter(const Folder& folder, FolderLock lock)
    : reader_(folder), lock_(std::move(lock)), checkpoints_(folder, {}) {}

RunWriter RunWriter::create(const Path& path, const std::string& config,
                            const Provenance& provenance, const Checkpoint* first) {
  const auto fill = [&](const Folder& folder) { populate(folder, config, provenance, first); };
  FolderLock lock;
  if (std::error_code ignored; std::filesystem::exists(path, ignored)) {
    require_unused(path);
    lock = lock_run(Folder(path));
    require_unused(path);  // again, now that nobody else can fill it
    fill(Folder(path));
  } else {
    lock = create_folder(path, fill);
  }
  RunWriter writer(Folder(path), std::move(lock));
  writer.checkpoints_.code = provenance.digests();
  writer.logs_.emplace(writer.reader_.folder(), config, 0);
  return writer;
}

RunWriter RunWriter::open(const Path& path) {
  const Folder folder = RunReader(path).folder();
  return {folder, lock_run(folder, false)};
}

bool RunWriter::is_in_use(const Folder& run) { return !FolderLock().try_lock(run, false); }

void RunWriter::resume(Resumption resumption) {
  // A lock file that has appeared since `open` is another's, who may have changed the run.
  const Folder& folder = reader_.folder();
  if ((!lock_.has_file() && folder.has(kLockFile)) || !lock_.try_lock(folder))
    fail_as_in_use(folder);
  checkpoints_.code = resumption.provenance.digests();
  keeps_summary_ = resumption.keeps_summary;
  waiting_ = std::move(resumption);
}

void RunWriter::begin_writing() {
  if (!waiting_) return;
  const Folder& folder = reader_.folder();
  for (const std::string& name : std::exchange(waiting_->damaged, {})) checkpoints_.set_aside(name);
  if (std::exchange(waiting_->retires_best, false)) checkpoints_.retire_best();
  if (const auto& records = waiting_->replay)
    checkpoints_.replay.rewind(records->first, records->second);
  if (waiting_->steps > 0) folder.open(kSavedMark, O_WRONLY | O_CREAT);
  folder.replace(kConfigFile, waiting_->config);
  folder.replace(kProvenanceFile, waiting_->provenance.text());
  if (!keeps_summary_) folder.remove(kSummaryFile);
  logs_.emplace(folder, waiting_->config, waiting_->steps);
  waiting_.reset();
}

void RunWriter::log(const Progress& progress) {
  begin_writing();
  const std::string line = metrics_line(progress);
  logs_.value().add_metrics(line);
  if (on_metrics) on_metrics(line);
}

void RunWriter::log_evaluation(const std::string& line) {
  begin_writing();
  logs_.value().add_evaluation(line);
  if (on_evaluation) on_evaluation(line);
}

void RunWriter::save(const Checkpoint& checkpoint, std::int64_t numbered) {
  if (!has_advanced(checkpoint.steps)) return;
  begin_writing();
  // The logs come first, so that a checkpoint is never ahead of them. If they do not fit on the
  // disk, the checkpoint still may.
  std::exception_ptr failure;
  try {
    logs_.value().sync();
  } catch (const Error&) {
    failure = std::current_exception();
  }
  checkpoints_.save_last(checkpoint, numbered);
  if (failure) std::rethrow_exception(failure);
}

void RunWriter::save_best(const Checkpoint& checkpoint) {
  if (!checkpoint.score && !has_advanced(checkpoint.steps)) return;
  begin_writing();
  checkpoints_.save_best(checkpoint);
}

void RunWriter::save_status(std::int64_t steps, const std::string& json) {
  if (!has_advanced(steps)) return;
  const Path partial = std::string(kStatusFile) + ".partial";
  try {
    begin_writing();
    reader_.folder().open(partial, O_WRONLY | O_CREAT | O_TRUNC).write(json);
    reader_.folder().move(partial, kStatusFile, false);
  } catch (const Error&) {
    reader_.folder().remove(partial);
  }
}

void RunWriter::save_summary(const RunSummary& summary) {
  const bool finishes = waiting_ && waiting_->may_finish && is_limit(summary.stop_reason);
  if (!has_advanced(summary.progress.steps) && !finishes) return;
  begin_writing();
  if (!keeps_summary_) reader_.folder().replace(kSummaryFile, summary_json(summary));
  logs_.value().sync();
}

}  // namespace troupe

#include "checkpoint_keeper.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "roles.h"

namespace troupe {

void CheckpointKeeper::save(const std::string& name, const Checkpoint& checkpoint) {
  run_.make(kCheckpointsFolder);
  const Path file = checkpoint_file(name);
  // `save_last` syncs the folder.
  run_.move(write_checkpoint(run_, file, checkpoint, code), file, false);
}

void CheckpointKeeper::save_last(const Checkpoint& checkpoint, std::int64_t numbered) {
  run_.make(kCheckpointsFolder);
  if (checkpoint.replay) replay.append(*checkpoint.replay);
  const Path last = checkpoint_file("last");
  const Path partial = write_checkpoint(run_, last, checkpoint, code);
  // Before the renaming, so that a kill loses no numbered one; but a full disk must not cost this.
  std::exception_ptr failure;
  try {
    if (numbered > 0) save_numbered(checkpoint, numbered);
  } catch (const Error&) {
    failure = std::current_exception();
  }
  if (run_.has(last)) run_.move(last, checkpoint_file("previous"));
  run_.move(partial, last);
  if (!run_.has(kSavedMark)) run_.open(kSavedMark, O_WRONLY | O_CREAT);
  if (checkpoint.replay) replay.prune(*checkpoint.replay);
  if (failure) std::rethrow_exception(failure);
}

void CheckpointKeeper::save_numbered(const Checkpoint& checkpoint, std::int64_t count) {
  const auto name_of = [](std::int64_t steps) {
    return fmt::format("{}{}", kNumberedPrefix, steps);
  };
  retire(name_of(checkpoint.steps));  // as after the user has gone back to an earlier checkpoint
  save(name_of(checkpoint.steps), checkpoint);
  std::vector<std::int64_t> kept;
  for (const std::string& file : run_.list(kCheckpointsFolder)) {
    std::int64_t steps = -1;
    if (file.starts_with(kNumberedPrefix))
      std::from_chars(&file[kNumberedPrefix.size()], &file[file.size()], steps);
    if (file == checkpoint_file(name_of(steps)).filename() && steps <= checkpoint.steps)
      kept.push_back(steps);
  }
  std::ranges::sort(kept);
  for (std::int64_t i = 0; i < std::ssize(kept) - count; ++i)
    run_.remove(checkpoint_file(name_of(kept[i])));
}

void CheckpointKeeper::save_best(const Checkpoint& checkpoint) {
  const std::int64_t task = played_task_in(checkpoint.tensors).value_or(0);
  if (best_task.value_or(task) != task) retire_best();
  save("best", checkpoint);
  if (checkpoint.score) best_task = task;
}

std::string CheckpointKeeper::retired_name(const std::string& name) const {
  for (int number = 1;; ++number) {
    std::string retired = fmt::format("{}-{}", name, number);
    if (!run_.has(checkpoint_file(retired))) return retired;
  }
}

void CheckpointKeeper::retire_best() {
  best_task.reset();
  retire("best");
}

void CheckpointKeeper::retire(const std::string& name) {
  const Path file = checkpoint_file(name);
  if (run_.has(file)) run_.move(file, checkpoint_file(retired_name(name)));
}

void CheckpointKeeper::set_aside(const std::string& name) {
  Path aside = checkpoint_file(name).string() + ".damaged";
  for (int number = 2; run_.has(aside); ++number)
    aside = fmt::format("{}.damaged-{}", checkpoint_file(name).string(), number);
  run_.move(checkpoint_file(name), aside);
}

}  // namespace troupe

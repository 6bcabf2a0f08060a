#include "recorder.h"

#include <fcntl.h>

#include "evaluation.h"
#include "recorded_steps.h"
#include "spelling.h"

namespace troupe {
namespace {

class StepFile {
 public:
  StepFile(const Path& path, bool compressed)
      : file_(path, O_WRONLY | O_CREAT | O_TRUNC), compressed_(compressed) {}

  void add(std::string_view example) {
    append_record(pending_, example);
    if (pending_.size() >= 4 << 20) flush();
  }
  void finish() {
    flush();
    file_.sync();
  }

 private:
  void flush() {
    if (!pending_.empty()) file_.write(compressed_ ? gzip(pending_) : pending_);
    pending_.clear();
  }

  File file_;
  bool compressed_;
  std::string pending_;
};

EpisodeSummary play_into(StepFile& file, const TrainedRun& run, const Recording& recording) {
  Model model = Evaluation::with_time_limit(run.experiment->model);
  model.env.reward_clip = 0;
  if (model.env.fixed_batch.value_or(1) > 1) {
    throw ConfigError("recording needs a simulator that holds one environment");
  }
  Player player(model, open_device("cpu"), {.seed = recording.seed}, {.greedy = recording.greedy});
  run.load_into(player.store());
  const auto completes = [&](bool (Player::*call)()) {
    while (!(player.*call)()) {
      if (recording.interrupted()) return false;
    }
    return true;
  };
  std::deque<Episode> episodes;
  bool stops = false;
  while (!stops && std::ssize(episodes) < recording.episodes &&
         completes(&Player::start_episodes)) {
    Outcome outcome;
    for (bool first = true; !outcome.terminated && !outcome.truncated && !stops; first = false) {
      const Table before = player.seen();
      const bool stepped = completes(&Player::step);
      stops = recording.interrupted();
      if (!stepped) break;
      outcome = player.envs().outcomes()[0];
      file.add(encode_step(model.env, {.seen = before,
                                       .action = &player.policy().env_actions(),
                                       .reward = static_cast<float>(outcome.reward),
                                       .is_first = first,
                                       .ends_task = outcome.terminated}));
    }
    file.add(encode_step(model.env, {.seen = player.seen(), .is_terminal = outcome.terminated}));
    for (const Episode& episode : player.envs().finished()) episodes.push_back(episode);
    player.envs().finished().clear();
  }
  file.finish();
  return summarize(episodes, model.env.spec());
}

}  // namespace

EpisodeSummary record_episodes(const TrainedRun& run, const Recording& recording,
                               const Path& path) {
  if (!path.has_filename()) throw ConfigError("--out must name a file");
  if (std::filesystem::exists(path))
    throw ConfigError(path.string() + " exists; choose another --out");
  make_folders(std::filesystem::absolute(path).parent_path());
  // Hidden, so that no pattern of data.files takes in what an interruption leaves.
  const Path partial = path.parent_path() / ("." + path.filename().string() + ".partial");
  try {
    StepFile file(partial, same_name(path.extension().string(), ".gz"));
    EpisodeSummary summary = play_into(file, run, recording);
    move_file(partial, path);
    return summary;
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    throw;
  }
}

}  // namespace troupe

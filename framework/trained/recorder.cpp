#include "recorder.h"

#include "recorded_steps.h"
#include "text.h"

namespace troupe {
namespace {

constexpr std::size_t kWorthWriting = 64 << 10;

const Path& unused_file(const Path& path) {
  if (!path.has_filename()) throw ConfigError("--out must name a file");
  if (std::filesystem::exists(path))
    throw ConfigError(path.string() + " exists; choose another --out");
  return path;
}

/// Gives how it ended, or nothing if it was interrupted before its first step.
std::optional<Outcome> record_episode(EnvLoop& loop, const EnvSetup& env,
                                      const Recording& recording, EpisodeFile& file) {
  const auto completes = [&](bool (EnvLoop::*call)()) {
    while (!(loop.*call)()) {
      if (recording.interrupted()) return false;
    }
    return true;
  };
  if (!completes(&EnvLoop::start_episodes)) return std::nullopt;
  Outcome outcome;
  for (bool first = true; !outcome.terminated && !outcome.truncated; first = false) {
    const Table before = loop.seen();
    if (!completes(&EnvLoop::step)) break;
    outcome = loop.envs().outcomes()[0];
    file.add_step(encode_step(env, {.seen = before,
                                    .action = &loop.plan().env_actions(),
                                    .reward = static_cast<float>(outcome.reward),
                                    .is_first = first,
                                    .ends_task = outcome.terminated}));
    if (recording.interrupted()) break;
  }
  file.add_step(encode_step(env, {.seen = loop.seen(), .is_terminal = outcome.terminated}));
  file.end_episode();
  return outcome;
}

}  // namespace

EpisodeFile::EpisodeFile(const Path& path)
    : file_(unused_file(path)), compressed_(same_name(path.extension().string(), ".gz")) {}

/// Each write is a gzip member of its own, so the file can be cut between two.
void EpisodeFile::write(std::string_view records) {
  try {
    if (!records.empty()) compressed_ ? file_.write(gzip(records)) : file_.write(records);
  } catch (const Error&) {
    episodes_ = safe_episodes_;
    throw;
  }
}

void EpisodeFile::write_whole() {
  if (episodes_ == safe_episodes_) return;
  write(std::exchange(whole_, {}));
  safe_bytes_ = file_.size();
  safe_episodes_ = episodes_;
}

void EpisodeFile::add_step(std::string_view example) {
  const std::lock_guard lock(mutex_);
  append_record(begun_, example);
  if (begun_.size() < kWorthWriting) return;
  write_whole();
  write(std::exchange(begun_, {}));
}

void EpisodeFile::end_episode() {
  const std::lock_guard lock(mutex_);
  whole_ += std::exchange(begun_, {});
  ++episodes_;
  if (whole_.size() >= kWorthWriting || file_.size() > safe_bytes_) write_whole();
}

void EpisodeFile::drop_episode() {
  const std::lock_guard lock(mutex_);
  begun_.clear();
  file_.truncate(safe_bytes_);
}

std::int64_t EpisodeFile::publish() {
  const std::lock_guard lock(mutex_);
  drop_episode();
  write_whole();
  episodes_ > 0 ? file_.publish() : file_.discard();
  return episodes_;
}

EpisodeSummary record_episodes(const TrainedRun& run, const Recording& recording,
                               EpisodeFile& file) {
  if (run.experiment->game() != nullptr)
    throw ConfigError("a game with players cannot be recorded");
  Model model = with_episode_bound(run.experiment->model, run.episode_bound);
  model.env.reward_clip = 0;
  if (model.env.fixed_batch.value_or(1) > 1) {
    throw ConfigError("recording needs a simulator that holds one environment");
  }
  EnvLoop loop(model, open_device("cpu"), {.seed = recording.seed, .hooks = recording.hooks},
               {.greedy = recording.greedy});
  run.load_into(loop.store());
  const std::int64_t cut_at = run.experiment->model.env.time_limit == 0 ? run.episode_bound : 0;
  std::deque<Episode> episodes;
  std::int64_t restarts = 0, cut = 0;
  while (std::ssize(episodes) < recording.episodes && !recording.interrupted()) {
    try {
      const std::optional<Outcome> outcome = record_episode(loop, model.env, recording, file);
      for (Episode& episode : std::exchange(loop.envs().finished(), {})) {
        if (episode.length == cut_at && !outcome.value().terminated) ++cut;
        episodes.push_back(std::move(episode));
      }
    } catch (const EnvironmentCrash& crash) {
      file.drop_episode();
      if (recording.interrupted()) break;  // the signal may have reached the environment too
      recording.notice(model.env.spend_restart(crash.what(), restarts));
      loop.envs().restart();
    }
  }
  EpisodeSummary summary = summarize(episodes, model.env.spec());
  summary.cut = cut;
  summary.cut_length = cut_at;
  return summary;
}

}  // namespace troupe

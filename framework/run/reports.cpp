#include "reports.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include "joint_spec.h"

namespace troupe {
namespace {

/// Of the folder as a whole; checkpoints carry their own.
constexpr int kRunFormatVersion = 1;

std::string as_text(const Json& json, int indent) { return json_text(json, indent) + "\n"; }

void add_pool(Json& json, const Progress& progress) {
  for (const PoolStanding& each : progress.pool) {
    Json scores = Json::object();
    for (const auto& [version, score] : each.results) scores[std::to_string(version)] = score;
    json["pool"].push_back({{"version", each.version},
                            {"steps", each.steps},
                            {"rating", each.rating},
                            {"games", each.games},
                            {"learner_score", each.learner_score},
                            {"scores", scores}});
  }
}

/// Wins, draws and losses are counted where there was an opponent.
void add_players(Json& json, const std::deque<Episode>& episodes, const EnvSpec& spec) {
  const std::size_t first = first_game_metric(spec);
  json["players"] = Json::object();
  for (std::size_t player = 0; player < spec.game->players.size(); ++player) {
    ReturnSum sum;
    std::array<std::int64_t, 3> by_score{};
    for (const Episode& episode : episodes) {
      const double own = episode.metrics[first + kFirstReturn + player],
                   score = episode.metrics[first + kOpponentScore];
      if (std::isnan(own)) continue;
      sum = {sum.total + own, sum.episodes + 1};
      if (!std::isnan(score)) ++by_score.at(std::lround(2 * score));
    }
    if (sum.episodes == 0) continue;
    Json& entry = json["players"][spec.game->players[player].name];
    entry = {{"episodes", sum.episodes}, {"mean_return", sum.mean_since({})}};
    if (by_score != decltype(by_score){})
      entry.update({{"wins", by_score[2]}, {"draws", by_score[1]}, {"losses", by_score[0]}});
  }
}

void add_episodes(Json& json, const EpisodeSummary& episodes) {
  const auto add = [&](const std::string& name, double value) {
    json[name] = episodes.episodes > 0 ? Json(value) : Json();
  };
  add("mean_return", episodes.mean_return);
  add("std_return", episodes.std_return);
  add("mean_length", episodes.mean_length);
  for (const auto& [name, value] : episodes.metrics) add(name, value);
  if (episodes.cut > 0)
    json.update({{"cut_episodes", episodes.cut}, {"cut_length", episodes.cut_length}});
}

Json progress_json(const Progress& progress) {
  Json json;
  json["steps"] = progress.steps;
  json["seconds"] = progress.seconds;
  if (progress.task) json["task"] = *progress.task;
  add_episodes(json, progress.recent);
  json["episodes"] = progress.episodes;
  json["updates"] = progress.updates;
  json["steps_per_second"] =
      progress.seconds > 0 ? static_cast<double>(progress.steps) / progress.seconds : 0;
  json["dropped_rollouts"] = progress.dropped_rollouts;
  for (std::size_t i = 0; progress.time && i < TimeSplit::kNames.size(); ++i) {
    json[std::string("time/") + TimeSplit::kNames.at(i)] = progress.time->shares.at(i);
  }
  return json;
}

/// A share is of the steps since this process began to train.
void add_workers(Json& json, const Progress& progress) {
  const auto ratio = [](std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1));
  };
  std::int64_t steps = progress.earlier_workers.steps;
  for (const ActorTally& actor : progress.actors) steps += actor.steps;
  for (const WorkerTally& worker : progress.workers) steps += worker.steps;
  const auto with_counts = [&](Json row, const WorkerTally& worker) {
    row.update({{"seconds", worker.seconds},
                {"steps", worker.steps},
                {"share", ratio(worker.steps, steps)},
                {"mean_lag", ratio(worker.total_lag, worker.rollouts)},
                {"dropped_rollouts", worker.dropped_rollouts},
                {"restarts", worker.restarts},
                {"bytes_to", worker.bytes_to},
                {"bytes_from", worker.bytes_from}});
    return row;
  };
  for (const WorkerTally& worker : progress.workers) {
    json["workers"].push_back(with_counts(
        {{"name", worker.name}, {"present", worker.present}, {"actors", worker.actors}}, worker));
  }
  if (progress.earlier_workers.seconds > 0)
    json["earlier_workers"] = with_counts(Json::object(), progress.earlier_workers);
}

}  // namespace

std::string metrics_line(const Progress& progress) {
  Json json = progress_json(progress);
  json["mean_lag"] = progress.mean_lag;
  json["max_lag"] = progress.max_lag;
  if (!progress.workers.empty()) {
    json["worker_count"] = std::ranges::count(progress.workers, true, &WorkerTally::present);
  }
  for (const auto& [name, value] : progress.learning) {
    json[json.contains(name) ? "agent/" + name : name] = value;
  }
  return as_text(json, -1);
}

std::string evaluation_line(std::int64_t steps, double seconds, std::optional<std::int64_t> task,
                            const EpisodeSummary& episodes) {
  Json json;
  json["steps"] = steps;
  json["seconds"] = seconds;
  if (task) json["task"] = *task;
  json["episodes"] = episodes.episodes;
  add_episodes(json, episodes);
  return as_text(json, -1);
}

std::string summary_json(const RunSummary& summary) {
  Json json = progress_json(summary.progress);
  if (const auto& time = summary.progress.time) {
    json["bottleneck"] = TimeSplit::kNames.at(time->bottleneck);
    json["advice"] = time->advice;
  }
  add_workers(json, summary.progress);
  add_pool(json, summary.progress);
  if (const auto& best = summary.progress.best) {
    json["best_score"] = best->score;
    json["best_steps"] = best->steps;
  }
  json["restarts"] = summary.restarts;
  json["parameters"] = summary.parameters;
  json["device"] = summary.device;
  json["learners"] = summary.learners;
  json["stop_reason"] = summary.stop_reason;
  if (!summary.error.empty()) json["error"] = summary.error;
  json["format_version"] = kRunFormatVersion;
  return as_text(json, 2);
}

std::string stop_reason_in(const Json& summary) {
  const Json reason = summary.value("stop_reason", Json());
  return reason.is_string() ? reason.get<std::string>() : "";
}

std::string evaluation_json(const EpisodeSummary& summary, const std::deque<Episode>& episodes,
                            std::int64_t far_inputs, const EnvSpec& spec) {
  Json json;
  json["episodes"] = summary.episodes;
  add_episodes(json, summary);
  json["far_inputs"] = far_inputs;
  if (spec.game) add_players(json, episodes, spec);
  for (const Episode& episode : episodes) json["returns"].push_back(episode.total_reward);
  for (const Episode& episode : episodes) json["lengths"].push_back(episode.length);
  return as_text(json, -1);
}

std::string status_json(const Progress& progress, double own_seconds,
                        const std::vector<ActorStatus>& actors) {
  Json json = progress_json(progress);
  Json& list = json["actors"] = Json::array();
  for (std::size_t i = 0; i < actors.size(); ++i) {
    const ActorTally tally = i < progress.actors.size() ? progress.actors[i] : ActorTally{};
    list.push_back({{"state", actors[i].state},
                    {"steps", tally.steps},
                    {"lag", tally.lag},
                    {"busy_share", std::min(tally.busy_seconds / std::max(own_seconds, 1e-9), 1.0)},
                    {"restarts", actors[i].restarts}});
  }
  add_workers(json, progress);
  add_pool(json, progress);
  json["format_version"] = kRunFormatVersion;
  return as_text(json, -1);
}

}  // namespace troupe

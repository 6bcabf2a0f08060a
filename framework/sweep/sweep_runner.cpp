#include "sweep_runner.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstring>
#include <list>
#include <thread>

#include "child_process.h"
#include "run_folder.h"
#include "spelling.h"

namespace troupe {
namespace {

/// One seed of one trial. Its files tell how far it has got, so any process can take it up.
class Job {
 public:
  Job(const SweepFolder& folder, const Sweep& sweep, Trial& its_trial, std::int64_t its_seed)
      : trial(its_trial),
        seed(its_seed),
        sweep_(sweep),
        config_(std::filesystem::absolute(folder.config_of(trial))),
        run_(std::filesystem::absolute(folder.run_of(trial, seed))),
        log_(folder.run_of(trial, seed).string() + ".log"),
        evaluation_(run_.string() + ".evaluation.json") {}

  /// Starts the next process if one is due. Returns true once there is a score or a failure.
  bool advance() {
    if (child_) {
      const std::optional<int> status = child_->exit_status();
      if (!status) return false;
      child_.reset();
      if (*status != 0) failure = last_words(*status);
      if (*status != 0) return true;
    } else if (is_in_use()) {
      return false;
    } else if (!is_trained()) {
      std::error_code ignored;
      std::filesystem::remove(evaluation_, ignored);
      return start(
          {"train", config_, "--out", run_, "--seed", std::to_string(seed), "--resume-if-exists"},
          "/dev/null");
    }
    if (!sweep_.score.starts_with(kEvaluationPrefix)) return take_from_summary();
    const Json result = object_in_file(evaluation_);
    if (std::exchange(evaluated_, true) || result.value("episodes", Json()) == sweep_.episodes) {
      return take_score(result, kEvaluationPrefix);
    }
    return start({"eval", run_, "--json", "--episodes", std::to_string(sweep_.episodes)},
                 evaluation_);
  }

  void ask_to_end() const {
    if (child_) child_->ask_to_end();
  }

  Trial& trial;
  std::int64_t seed;
  bool worked = false;  ///< Whether anything was left to do.
  std::string failure;

 private:
  /// As by the child of a sweep that was killed, while it saves.
  bool is_in_use() const {
    return RunReader::holds_run(run_) && !File(run_, O_RDONLY | O_DIRECTORY).try_lock();
  }

  /// The cost of reaching a return says nothing of a run that did not reach it.
  bool take_from_summary() {
    const Json summary = object_in_file(run_ / kSummaryFile);
    const bool is_cost =
        first_within({sweep_.score}, {"steps", "seconds", "updates", "episodes"}) &&
        sweep_.lower_is_better;
    const bool has_goal = object_in_file(config_)["stop"]["mean_return"].is_number();
    if (!is_cost || !has_goal || summary.value("stop_reason", Json()) == "mean_return")
      return take_score(summary, "");
    failure = "it did not reach stop.mean_return";
    return true;
  }

  bool is_trained() const {
    const Json reason = object_in_file(run_ / kSummaryFile).value("stop_reason", Json());
    return reason.is_string() && reason != "signal" && reason != "error";
  }

  bool start(std::vector<std::string> arguments, const Path& output) {
    log_start_ = File(log_, O_WRONLY | O_CREAT).size();
    child_.emplace(std::move(arguments), output, log_);
    worked = true;
    return false;
  }

  bool take_score(const Json& result, const std::string& prefix) {
    const std::string key = sweep_.score.substr(prefix.size());
    if (result.contains(key) && result[key].is_number()) {
      trial.scores[seed] = result[key];
      return true;
    }
    std::vector<std::string> known;
    for (const auto& [name, value] : result.items()) {
      if (value.is_number() || value.is_null()) known.push_back(prefix + name);
    }
    const bool unknown = !result.empty() && !(result.contains(key) && result[key].is_null());
    const bool others_may_have_it =
        first_within(keys_of(trial.settings.get<std::map<std::string, Json>>()), {"env"})
            .has_value();
    if (unknown && trial.scores.empty() && !others_may_have_it) {
      throw ConfigError(fmt::format("{} has no score \"{}\"{}", trial.name, sweep_.score,
                                    suggest(sweep_.score, known)));
    }
    failure = "it has no value of " + sweep_.score;
    return true;
  }

  std::string last_words(int status) const {
    constexpr std::string_view kError = "troupe: error: ";
    const File log(log_, O_RDONLY);
    const std::size_t from =
        std::max(log_start_, log.size() - std::min<std::size_t>(log.size(), 1 << 16));
    const std::string tail = log.read_at(from, 1 << 16);
    std::string cause = status > 128
                            ? fmt::format("it ended on a signal ({})", strsignal(status - 128))
                            : fmt::format("it exited with status {}", status);
    if (const std::size_t at = tail.rfind(kError); at != std::string::npos) {
      cause = tail.substr(at + kError.size(), tail.find('\n', at) - at - kError.size());
    }
    return fmt::format("{}; see {}", cause, log_.string());
  }

  const Sweep& sweep_;
  Path config_, run_, log_, evaluation_;
  std::optional<ChildProcess> child_;
  std::size_t log_start_ = 0;
  bool evaluated_ = false;
};

}  // namespace

bool run_trials(SweepFolder& folder, const Sweep& sweep, int threads, const Notice& notice,
                const std::function<bool()>& interrupted) {
  std::list<Job> waiting, running;
  for (const std::int64_t seed : sweep.seeds) {  // so that every trial has a curve early
    for (Trial& trial : folder.trials) {
      if (trial.threads > 0) waiting.emplace_back(folder, sweep, trial, seed);
    }
  }
  const std::size_t total = waiting.size();
  std::size_t done = 0, kept = 0;
  const auto has_ended = [&](Job& job) {
    if (!job.advance()) return false;
    ++done;
    kept += job.worked ? 0 : 1;
    threads += job.trial.threads;
    if (job.trial.failure.empty()) job.trial.failure = job.failure;
    const std::string outcome = job.failure.empty()
                                    ? fmt::format("{:.6g}", job.trial.scores[job.seed])
                                    : "failed: " + job.failure;
    if (job.worked)
      notice(
          fmt::format("{} of {}: {}, seed {}: {}", done, total, job.trial.name, job.seed, outcome));
    return true;
  };
  while (done < total && !interrupted()) {
    while (!waiting.empty() && waiting.front().trial.threads <= threads) {
      threads -= waiting.front().trial.threads;
      running.splice(running.end(), waiting, waiting.begin());
    }
    if (running.remove_if(has_ended) == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  for (const Job& job : running) job.ask_to_end();  // all at once, before each is waited for
  if (kept > 0) notice(fmt::format("{} finished run(s) were kept from before", kept));
  return done == total;
}

}  // namespace troupe

#include "sweep_runner.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstring>
#include <list>
#include <thread>

#include <sys/wait.h>
#include "config_changes.h"
#include "run_writer.h"
#include "stored_config.h"
#include "subprocess.h"
#include "text.h"

namespace troupe {
namespace {

/// One seed of one trial. Its files tell how far it has got, so any process can take it up.
class Job {
 public:
  Job(const SweepFolder& folder, const Sweep& sweep, Trial& its_trial, std::int64_t its_seed)
      : trial(its_trial),
        seed(its_seed),
        sweep_(sweep),
        folder_(folder.folder()),
        config_(SweepFolder::config_of(trial)),
        run_(SweepFolder::run_of(trial, seed)),
        log_(run_.string() + ".log"),
        evaluation_(run_.string() + ".evaluation.json"),
        new_evaluation_(evaluation_.string() + ".new") {}

  /// Starts the next process if one is due. Returns true once there is a score or a failure.
  bool advance() {
    if (child_) {
      const std::optional<int> ended = child_->wait();
      if (!ended) return false;
      const int status = WIFEXITED(*ended) ? WEXITSTATUS(*ended) : 128 + WTERMSIG(*ended);
      child_.reset();
      if (evaluated_ && status == 0) keep_evaluation();
      folder_.remove(new_evaluation_);
      if (status != 0) failure = last_words(status);
      if (status != 0) return true;
    } else if (folder_.has(run_) && RunWriter::is_in_use(folder_.inner(run_))) {
      return false;  // as by the child of a sweep that was killed, while it saves
    } else if (!is_limit(stop_reason_in(summary()))) {
      const Path run = folder_.location() / run_;
      if (RunReader::holds_run(run)) return start(allowing_code({"resume", run}), "/dev/null");
      return start(
          {"train", folder_.location() / config_, "--out", run, "--seed", std::to_string(seed)},
          "/dev/null");
    }
    if (const auto key = changed_setting()) {
      failure = fmt::format("{} was resumed with another {}", run_.string(), *key);
      return true;
    }
    if (!sweep_.score.starts_with(kEvaluationPrefix)) return take_from_summary();
    const Json result = object_in_file(folder_, evaluation_);
    if (std::exchange(evaluated_, true) || is_current(result))
      return take_score(result, kEvaluationPrefix);
    return start(allowing_code({"eval", folder_.location() / run_, "--json", "--episodes",
                                std::to_string(sweep_.episodes)}),
                 folder_.location() / new_evaluation_);
  }

  void ask_to_end() const {
    if (child_) child_->signal(SIGTERM);
  }

  Trial& trial;
  std::int64_t seed;
  bool worked = false;  ///< Whether anything was left to do.
  std::string failure;

 private:
  Json summary() const { return object_in_file(folder_, run_ / kSummaryFile); }

  /// A run may be trained further by hand, but with other settings it is not of this trial.
  std::optional<std::string> changed_setting() const {
    const Json wanted = object_in_file(folder_, config_);
    for (const std::string& key :
         differences(wanted, with_later_keys(object_in_file(folder_, run_ / kConfigFile)))) {
      const bool is_new_key =
          value_at(wanted, key).is_null() && !trial.change_rules.has(key, change::kOtherReturns);
      const bool is_a_length = first_within({key}, {"stop"}) || key.ends_with(".steps");
      const bool is_a_path = value_at(wanted, key.substr(0, key.rfind('.'))).is_array() &&
                             value_at(wanted, key).is_string();
      if (is_new_key || is_a_length || is_a_path ||
          trial.change_rules.has(key, change::kOnlyLocation) ||
          first_within({key}, {"seed", "threads", "device", "checkpoint", "metrics", "evaluation"}))
        continue;
      return key;
    }
    return std::nullopt;
  }

  /// Whether an evaluation is the one that is wanted, of the weights that the run has now.
  bool is_current(const Json& evaluation) const {
    if (evaluation.value("episodes", Json()) != sweep_.episodes) return false;
    if (evaluation.contains("steps")) return evaluation["steps"] == summary()["steps"];
    // Release 0.1 left the steps out. Its run has been trained further only if its limits differ.
    return object_in_file(folder_, run_ / kConfigFile)["stop"] ==
           object_in_file(folder_, config_)["stop"];
  }

  void keep_evaluation() const {
    Json evaluation = object_in_file(folder_, new_evaluation_);
    evaluation["steps"] = summary()["steps"];
    folder_.replace(evaluation_, json_text(evaluation) + "\n");
  }

  /// The sweep's own file names this code, wherever its runs were begun.
  std::vector<std::string> allowing_code(std::vector<std::string> arguments) const {
    for (const std::string& name : trial.code) arguments.push_back("--allow=" + name);
    return arguments;
  }

  /// The cost of reaching a return says nothing of a run that did not reach it.
  bool take_from_summary() {
    const Json summary = this->summary();
    const bool is_cost =
        first_within({sweep_.score}, {"steps", "seconds", "updates", "episodes"}) &&
        sweep_.lower_is_better;
    const bool has_goal = object_in_file(folder_, config_)["stop"]["mean_return"].is_number();
    if (!is_cost || !has_goal || summary.value("stop_reason", Json()) == "mean_return")
      return take_score(summary, "");
    failure = "it did not reach stop.mean_return";
    return true;
  }

  bool start(std::vector<std::string> arguments, const Path& output) {
    log_start_ = folder_.open(log_, O_WRONLY | O_CREAT).size();
    const File input("/dev/null", O_RDONLY), result(output, O_WRONLY | O_CREAT | O_TRUNC);
    const File log = folder_.open(log_, O_WRONLY | O_APPEND);
    arguments.insert(arguments.begin(), "troupe");
    child_.emplace(
        Subprocess::Settings{.command = std::move(arguments),
                             .files = {input.descriptor(), result.descriptor(), log.descriptor()},
                             .saves_on_term = true,
                             .program = "/proc/self/exe"});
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
    const File log = folder_.open(log_, O_RDONLY);
    const std::size_t from =
        std::max(log_start_, log.size() - std::min<std::size_t>(log.size(), 1 << 16));
    const std::string tail = log.read_at(from, 1 << 16);
    std::string cause = status > 128
                            ? fmt::format("it ended on a signal ({})", strsignal(status - 128))
                            : fmt::format("it exited with status {}", status);
    if (const std::size_t at = tail.rfind(kError); at != std::string::npos) {
      cause = tail.substr(at + kError.size(), tail.find('\n', at) - at - kError.size());
    }
    return fmt::format("{}; see {}", cause, log.path().string());
  }

  const Sweep& sweep_;
  Folder folder_;
  Path config_, run_, log_, evaluation_, new_evaluation_;  ///< Within the folder.
  std::optional<Subprocess> child_;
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
    if (job.worked || !job.failure.empty())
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

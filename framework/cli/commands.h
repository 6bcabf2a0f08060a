// The commands, one to a file. Each gives its exit status or throws.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog.h"
#include "config_file.h"
#include "exporting.h"
#include "scoring.h"
#include "trained_run.h"

namespace troupe::cli {

/// What the command line changes in a config.
struct Overrides {
  /// Each as for --set.
  std::vector<std::string> all() const;

  std::vector<std::string> assignments;
  std::optional<std::string> seed, device;
};

/// The arguments of join, and of a train or resume that listens for workers.
struct ClusterArguments {
  std::optional<std::string> address, certificates;
  int actors = 0;  ///< A worker's number of actors; 0 means one per usable core.
  std::vector<std::string> modules;
  double wait_seconds = 600;
};

struct TrainArguments {
  std::string config;
  std::optional<std::string> out, from;
  std::string weights = "last";  ///< Which weights of the run `from` to start with.
  bool resume_if_exists = false;
  Allowed allowed;  ///< Only resume uses this.
  Overrides overrides;
  ClusterArguments cluster;
  int learners = 1;
};

struct PlayArguments : PolicyChoice {
  bool sample = false;
  std::optional<std::int64_t> seed;
  // Only predict uses these two, and it does not use the rest.
  double temperature = 0;
  bool probabilities = false;

  std::optional<std::int64_t> episodes;
  std::int64_t steps = 1000;
  bool json = false;
  std::optional<std::string> opponent;
  std::string out;
};

struct ExportArguments : PolicyChoice, ExportFiles {};

struct ViewArguments {
  std::vector<std::string> runs;
  // For watch.
  std::string host = "127.0.0.1";
  std::uint16_t port = 8765;
  bool is_public = false;
  // For plot.
  std::string out, metric = "mean_return", x = "steps";
  bool paths = false;
  std::string weights = "last";
  Allowed allowed;
};

struct SweepArguments {
  std::string file, out;
  std::vector<std::string> settings;
  int threads = 0;  ///< 0 is the usable cores.
};

int train(const TrainArguments& arguments, const Catalog& catalog);
int resume(const std::string& run, const TrainArguments& arguments, const Catalog& catalog);
int join_learner(const ClusterArguments& arguments, const Catalog& catalog);
int certs(const std::string& folder);
int eval(const PlayArguments& arguments, const Catalog& catalog);
int predict(const PlayArguments& arguments, const Catalog& catalog);
int play(const PlayArguments& arguments, const Catalog& catalog);
int record(const PlayArguments& arguments, const Catalog& catalog);
int render(const PlayArguments& arguments, const Catalog& catalog);
int export_run(const ExportArguments& arguments, const Catalog& catalog);
int watch(const ViewArguments& arguments);
int plot(const ViewArguments& arguments, const Catalog& catalog);
int sweep(const SweepArguments& arguments, const Catalog& catalog);
int schema(const Catalog& catalog);
int check(const std::string& config, const Overrides& overrides, const Catalog& catalog);
int list(const std::string& topic, bool json, const Catalog& catalog);
int new_project(const std::string& kind, const std::string& name, const Catalog& catalog);
/// Runs this process as an environment process. Troupe calls it, and users do not.
int work(Catalog catalog);

/// Throws `ConfigError` if a picture's name promises another format than that of `ending`.
void require_ending(const std::string& file, const std::string& ending);
/// Quotes text as a shell would need it typed.
std::string shell_word(const std::string& text);
/// Writes to standard output and flushes it. Throws if that fails.
void print_result(const std::string& text);
/// Writes a line to standard error. Control characters from users' text are shown, not obeyed.
void print_notice(const std::string& text);

}  // namespace troupe::cli

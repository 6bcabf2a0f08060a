// The commands, one to a file. Each gives its exit status or throws.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog.h"
#include "config_file.h"
#include "trained_run.h"

namespace troupe::cli {

/// What the command line changes in a config.
struct Overrides {
  Config applied_to(const Config& written) const;

  std::vector<std::string> assignments;
  std::optional<std::string> seed, device;
};

/// For join, and for a train or resume that listens.
struct ClusterArguments {
  std::optional<std::string> address, certificates;
  int actors = 0;  ///< Of a worker; 0 is the usable cores.
  std::vector<std::string> modules;
  double wait_seconds = 600;
};

struct TrainArguments {
  std::string config;
  std::optional<std::string> out, from;
  std::string weights = "last";  ///< Of `from`.
  bool resume_if_exists = false;
  Allowed allowed;  ///< For resume.
  Overrides overrides;
  ClusterArguments cluster;
};

struct PlayArguments : PolicyChoice {
  bool sample = false;
  std::optional<std::int64_t> seed;
  // Not for predict.
  std::optional<std::int64_t> episodes;
  std::int64_t steps = 1000;
  bool json = false;
  std::string out;
};

constexpr std::int64_t kUsualEpisodes = 100;

struct ExportArguments : PolicyChoice {
  std::optional<std::string> onnx, policy;
};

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
/// Not for users: this process is a worker that another has started.
int work(Catalog catalog);

/// Throws `ConfigError` if a picture's name promises another format than that of `ending`.
void require_ending(const std::string& file, const std::string& ending);
/// As a shell would need it typed.
std::string shell_word(const std::string& text);
/// To standard output, flushed. Throws if that fails.
void print_result(const std::string& text);
/// A line on standard error. Control characters from users' text are shown, not obeyed.
void print_notice(const std::string& text);

}  // namespace troupe::cli

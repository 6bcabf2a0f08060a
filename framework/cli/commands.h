// The commands, one to a file. Each gives its exit status or throws.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog.h"
#include "config_file.h"

namespace troupe::cli {

/// What the command line changes in a config.
struct Overrides {
  Config applied_to(Config config) const;

  std::vector<std::string> assignments;
  std::optional<std::string> seed, device;
};

struct TrainArguments {
  std::string config;
  std::optional<std::string> out, from;
  bool resume_if_exists = false;
  Overrides overrides;
};

struct PlayArguments {
  std::string run;
  std::string weights = "last";
  bool sample = false;
  std::optional<std::int64_t> seed;
  // For eval and record.
  std::int64_t episodes = 100;
  std::optional<std::string> env;
  std::vector<std::string> settings;
  bool json = false;
  std::string out;
};

int train(const TrainArguments& arguments, const Catalog& catalog);
int resume(const std::string& run, const Overrides& overrides, const Catalog& catalog);
int eval(const PlayArguments& arguments, const Catalog& catalog);
int predict(const PlayArguments& arguments, const Catalog& catalog);
int record(const PlayArguments& arguments, const Catalog& catalog);
int check(const std::string& config, const Overrides& overrides, const Catalog& catalog);
int list(const std::string& topic, bool json, const Catalog& catalog);
int new_project(const std::string& kind, const std::string& name, const Catalog& catalog);
/// Not for users: this process is a worker that another has started.
int work(Catalog catalog);

/// As a shell would need it typed.
std::string shell_word(const std::string& text);
/// To standard output, flushed. Throws if that fails.
void print_result(const std::string& text);
/// A line on standard error. Control characters from users' text are shown, not obeyed.
void print_notice(const std::string& text);

}  // namespace troupe::cli

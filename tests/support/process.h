// Files and child processes for tests.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "files.h"

namespace troupe::test {

Path source_path(const std::string& relative);
std::string read_file(const Path& path);
void write_file(const Path& path, const std::string& content);
std::vector<std::string> lines_of(const std::string& text);

/// Polls. Returns false if the condition does not come to hold within two minutes.
bool eventually(const std::function<bool()>& condition);

/// Removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  Path path_;
};

using Arguments = std::vector<std::string>;

struct Finished {
  int status;  ///< The exit status, or minus the signal that killed it.
  std::string out, err;
};

/// A path within the build folder.
std::string built(const std::string& relative);

/// A running program of the build, by default troupe with the test environments. It is killed if
/// it is left running.
class Process {
 public:
  explicit Process(const Arguments& arguments, const std::string& input = "",
                   const std::string& program = "bin/troupe_with_test_envs");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  void signal(int number) const;
  std::string errors_so_far() const { return read_file(streams_ / "err"); }
  Finished wait();

 private:
  TemporaryFolder streams_;
  pid_t id_ = 0;
};

inline Finished troupe_command(const Arguments& arguments, const std::string& input = "") {
  return Process(arguments, input).wait();
}

/// The arguments to train a config of the three required keys, changed by "KEY=VALUE" settings.
Arguments train_arguments(const std::string& run, const std::string& env, const std::string& agent,
                          const Arguments& settings);

}  // namespace troupe::test

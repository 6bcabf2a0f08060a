#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "descriptor.h"

namespace troupe {

/// Gives the result of a system call, or throws `Error` with the system's reason if it is negative.
int checked_call(int result);

/// A child process that is ended, with its own children, when this object or this process ends.
///
/// It runs in a process group of its own, so Ctrl-C does not reach it. The group's leader is a
/// shell that waits for the end of a pipe that only this process holds, and then signals the group.
class Subprocess {
 public:
  struct Settings {
    std::vector<std::string> command;  ///< The program is sought in PATH.
    std::vector<int> files;  ///< The child's descriptor n is `files[n]`. It has no others.
    std::vector<std::string> defaults;  ///< Each NAME=VALUE is set for it, unless NAME is set.
    /// Whether the child saves its work on SIGTERM. It is then ended by that, and not by SIGKILL.
    bool saves_on_term = false;
    std::string program;  ///< The file to run, if that is not the command's first word.
  };

  /// Throws `Error` if the program cannot be started.
  explicit Subprocess(const Settings& settings);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  /// Ends the child, waits for it, and kills whatever is left of the group.
  ~Subprocess();

  /// Does nothing once the child has ended.
  void signal(int number) const;
  /// Waits up to so many seconds for the child's end, and gives its status as waitpid(2) does.
  std::optional<int> wait(double seconds = 0);

 private:
  void kill_group() const;

  bool saves_on_term_;
  Descriptor lifeline_;
  pid_t keeper_ = 0, child_ = 0;
  std::optional<int> status_;
};

}  // namespace troupe

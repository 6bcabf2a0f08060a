#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "files.h"

namespace troupe {

/// Another command of this same program. It is sent SIGTERM when this object or this process ends,
/// on which a run saves itself.
class ChildProcess {
 public:
  /// Its standard output replaces `output`, and its standard error is added to `log`.
  ChildProcess(std::vector<std::string> arguments, const Path& output, const Path& log);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  /// Waits for its end.
  ~ChildProcess();

  void ask_to_end() const;
  /// Unset while it runs. As in a shell, a death by a signal is 128 plus its number.
  std::optional<int> exit_status();

 private:
  pid_t id_;
  std::optional<int> status_;
};

}  // namespace troupe

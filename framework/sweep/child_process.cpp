#include "child_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "troupe/error.h"

namespace troupe {

ChildProcess::ChildProcess(std::vector<std::string> arguments, const Path& output,
                           const Path& log) {
  std::string name = "troupe";
  std::vector<char*> words{name.data()};
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) throw Error(std::string("cannot start a process: ") + std::strerror(errno));
  if (id_ > 0) return;

  const auto redirect = [](int descriptor, const char* path, int flags) {
    const int file = open(path, flags, 0666);
    return file == descriptor || (file >= 0 && dup2(file, descriptor) >= 0 && close(file) == 0);
  };
  std::signal(SIGTERM, SIG_DFL);
  setpgid(0, 0);  // so that Ctrl-C reaches only the parent, which then starts nothing more
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() == parent && redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
      redirect(STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC) &&
      redirect(STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND)) {
    execv("/proc/self/exe", words.data());
  }
  _exit(127);
}

ChildProcess::~ChildProcess() {
  ask_to_end();
  while (!status_ && waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void ChildProcess::ask_to_end() const {
  if (!status_) kill(id_, SIGTERM);
}

std::optional<int> ChildProcess::exit_status() {
  if (int status = 0; !status_ && waitpid(id_, &status, WNOHANG) != 0) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_;
}

}  // namespace troupe

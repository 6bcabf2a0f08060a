#include "subprocess.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cstring>
#include <thread>

#include "clocks.h"
#include "troupe/error.h"

namespace troupe {
namespace {

std::vector<std::string> environment_with(std::vector<std::string> variables) {
  std::erase_if(variables, [](const std::string& each) {
    return std::getenv(each.substr(0, each.find('=')).c_str()) != nullptr;
  });
  for (char** own = environ; *own != nullptr; ++own) variables.emplace_back(*own);
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

/// The child's descriptor n is our `files[n]`, and it has no others. A `group` of 0 is a new one.
pid_t spawn(const Subprocess::Settings& settings, pid_t group) {
  std::vector<std::string> command = settings.command;
  const std::vector<int>& files = settings.files;
  const std::string program = settings.program.empty() ? command[0] : settings.program;
  std::vector<std::string> environment = environment_with(settings.defaults);
  const auto count = static_cast<int>(files.size());
  std::vector<Descriptor> copies;  // above all the places, so that no move overwrites a source
  copies.reserve(count);
  for (const int file : files)
    copies.emplace_back(checked_call(fcntl(file, F_DUPFD_CLOEXEC, count)));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < count; ++i) posix_spawn_file_actions_adddup2(&actions, copies[i].get(), i);
  posix_spawn_file_actions_addclosefrom_np(&actions, count);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  if (settings.saves_on_term) sigdelset(&signals, SIGHUP);  // so that nohup holds for it too
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  pid_t child = 0;
  const int error = posix_spawnp(&child, program.c_str(), &actions, &attributes,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error(fmt::format("cannot start {}: {}", command[0], std::strerror(error)));
  return child;
}

void reap(pid_t child) {
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace

int checked_call(int result) {
  if (result < 0) throw Error(fmt::format("cannot start a process: {}", std::strerror(errno)));
  return result;
}

Subprocess::Subprocess(const Settings& settings) : saves_on_term_(settings.saves_on_term) {
  std::array<int, 2> ends{};
  checked_call(pipe2(ends.data(), O_CLOEXEC));
  const Descriptor watched(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  const Descriptor nothing(checked_call(open("/dev/null", O_RDWR | O_CLOEXEC)));
  const std::string script = fmt::format("trap '' HUP INT TERM USR1 USR2 XCPU; read _; kill -{} 0",
                                         saves_on_term_ ? "TERM" : "KILL");
  keeper_ = spawn(
      {{"/bin/sh", "-c", script, "troupe-keeper"}, {watched.get(), nothing.get(), nothing.get()}},
      0);
  try {
    child_ = spawn(settings, keeper_);
  } catch (...) {
    kill_group();
    throw;
  }
}

Subprocess::~Subprocess() {
  signal(saves_on_term_ ? SIGTERM : SIGKILL);
  if (!status_) reap(child_);
  kill_group();
}

/// The keeper is reaped only here, so until then the group's number cannot pass to another process.
void Subprocess::kill_group() const {
  kill(-keeper_, SIGKILL);
  reap(keeper_);
}

void Subprocess::signal(int number) const {
  if (!status_) kill(child_, number);
}

std::optional<int> Subprocess::wait(double seconds) {
  for (ActiveClock clock; !status_;) {
    if (int status = 0; waitpid(child_, &status, WNOHANG) != 0) status_ = status;
    if (status_ || clock.seconds() >= seconds) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return status_;
}

}  // namespace troupe

#include "worker_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "channel.h"

namespace troupe {
namespace {

int checked(int result) {
  if (result < 0) throw Error(fmt::format("cannot set a worker up: {}", std::strerror(errno)));
  return result;
}

Descriptor sealed_file(std::size_t bytes) {
  Descriptor file(memfd_create("troupe-observations", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  checked(ftruncate(file.get(), static_cast<off_t>(bytes)));
  checked(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL));
  return file;
}

/// Ours, with maths libraries held to one thread unless the user says otherwise: there is a worker
/// for each core already.
std::vector<std::string> child_environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable)
    variables.emplace_back(*variable);
  if (std::getenv("OMP_NUM_THREADS") == nullptr) variables.emplace_back("OMP_NUM_THREADS=1");
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

/// The child's descriptor n is our `files[n]`, and it has no others. A `group` of 0 is a new one.
pid_t spawn(std::vector<std::string> command, const std::vector<int>& files, pid_t group) {
  const auto count = static_cast<int>(files.size());
  std::vector<Descriptor> copies;  // above all the places, so that no move overwrites a source
  copies.reserve(count);
  for (const int file : files) copies.emplace_back(fcntl(file, F_DUPFD_CLOEXEC, count));
  std::vector<std::string> environment = child_environment();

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
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  pid_t child = 0;
  const int error = posix_spawnp(&child, command[0].c_str(), &actions, &attributes,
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

Descriptor::Descriptor(int number) : number_(checked(number)) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

SharedMemory::SharedMemory(std::size_t bytes) : SharedMemory(sealed_file(bytes), bytes) {}

SharedMemory::SharedMemory(Descriptor file, std::size_t bytes) : file_(std::move(file)) {
  if (bytes == 0) return;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (memory == MAP_FAILED) checked(-1);  // NOLINT(performance-no-int-to-ptr)
  bytes_ = {static_cast<std::byte*>(memory), bytes};
}

SharedMemory::~SharedMemory() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

WorkerProcess::WorkerProcess(const std::vector<std::string>& command, int memory) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC));
  const Descriptor watched(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  socket_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  const int log = fcntl(STDERR_FILENO, F_GETFD) < 0 ? nothing.get() : STDERR_FILENO;

  keeper_ = spawn({"/bin/sh", "-c", "trap '' HUP INT TERM USR1 USR2 XCPU; read _; kill -KILL 0",
                   "troupe-keeper"},
                  {watched.get(), nothing.get(), nothing.get()}, 0);
  try {
    child_ = spawn(command, {nothing.get(), log, log, far_end.get(), memory}, keeper_);
  } catch (...) {
    kill_group();
    throw;
  }
}

WorkerProcess::~WorkerProcess() {
  constexpr double kSecondsToClose = 5;
  if (!has_ended(kSecondsToClose)) {
    kill(child_, SIGKILL);
    reap(child_);
  }
  kill_group();
}

/// The keeper is reaped only here, so until then the group's number cannot pass to a stranger.
void WorkerProcess::kill_group() {
  kill(-keeper_, SIGKILL);
  reap(keeper_);
}

bool WorkerProcess::has_ended(double within_seconds) {
  for (Timeout timeout(within_seconds); !status_;) {
    int status = 0;
    if (waitpid(child_, &status, WNOHANG) != 0) status_ = status;
    if (status_ || timeout.seconds_left() <= 0) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return status_.has_value();
}

std::string WorkerProcess::how_it_ended() {
  if (!has_ended(1)) return "closed its connection";
  const int status = *status_;
  if (WIFEXITED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  return fmt::format("was killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

void WorkerProcess::abort() {
  if (status_) return;
  kill(child_, SIGUSR1);
  if (!has_ended(0.2)) kill(child_, SIGKILL);
}

}  // namespace troupe

#include "env_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

namespace troupe {
namespace {

Descriptor sealed_file(std::size_t bytes) {
  Descriptor file(
      checked_call(memfd_create("troupe-observations", MFD_CLOEXEC | MFD_ALLOW_SEALING)));
  checked_call(ftruncate(file.get(), static_cast<off_t>(bytes)));
  checked_call(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL));
  return file;
}

}  // namespace

SharedMemory::SharedMemory(std::size_t bytes) : SharedMemory(sealed_file(bytes), bytes) {}

SharedMemory::SharedMemory(Descriptor file, std::size_t bytes) : file_(std::move(file)) {
  if (bytes == 0) return;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (memory == MAP_FAILED) checked_call(-1);  // NOLINT(performance-no-int-to-ptr)
  bytes_ = {static_cast<std::byte*>(memory), bytes};
}

SharedMemory::~SharedMemory() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

EnvProcess::EnvProcess(const std::vector<std::string>& command, int memory) {
  std::array<int, 2> ends{};
  checked_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  socket_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]), nothing(checked_call(open("/dev/null", O_RDWR | O_CLOEXEC)));
  const int log = fcntl(STDERR_FILENO, F_GETFD) < 0 ? nothing.get() : STDERR_FILENO;
  // There is such a process for each core already, so maths libraries get one thread.
  process_ = std::make_unique<Subprocess>(Subprocess::Settings{
      command, {nothing.get(), log, log, far_end.get(), memory}, {"OMP_NUM_THREADS=1"}});
}

EnvProcess::~EnvProcess() {
  constexpr double kSecondsToClose = 5;
  process_->wait(kSecondsToClose);
}

std::string EnvProcess::how_it_ended() {
  const std::optional<int> ended = process_->wait(1);
  if (!ended) return "closed its connection";
  const int status = *ended;
  if (WIFEXITED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  return fmt::format("was killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

void EnvProcess::abort() {
  process_->signal(SIGUSR1);
  if (!process_->wait(0.2)) process_->signal(SIGKILL);
}

}  // namespace troupe

#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace troupe {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  /// Takes the result of a system call, and throws `Error` if that failed.
  explicit Descriptor(int number);
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

/// Memory that two processes map. It has no name, so it goes when they do.
class SharedMemory {
 public:
  /// New memory, whose size the other side cannot change.
  explicit SharedMemory(std::size_t bytes);
  SharedMemory(Descriptor file, std::size_t bytes);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  int descriptor() const { return file_.get(); }
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  Descriptor file_;
  std::span<std::byte> bytes_;
};

/// A child that, with all that it starts, cannot outlive this object or this process.
///
/// It runs in a process group of its own, so Ctrl-C does not reach it. The group's leader is a
/// shell that waits for the end of a pipe that only we hold, and then kills the group.
class WorkerProcess {
 public:
  /// Where the child finds its end of the socket, and the shared memory.
  static constexpr int kSocket = 3, kMemory = 4;

  /// The child has no input, and its output goes to our standard error. Throws `Error`.
  WorkerProcess(const std::vector<std::string>& command, int memory);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  /// Close the socket first: the child is given a few seconds to end by itself.
  ~WorkerProcess();

  /// Our end of the socket, which the caller then owns.
  int take_socket() { return socket_.release(); }
  /// Such as "exited with status 3", for a child that has closed its socket.
  std::string how_it_ended();
  /// Ends a child that hangs, with a signal on which a Python worker first prints where it is.
  void abort();

 private:
  bool has_ended(double within_seconds);
  void kill_group();

  Descriptor socket_, lifeline_;
  pid_t keeper_ = 0, child_ = 0;
  std::optional<int> status_;
};

}  // namespace troupe

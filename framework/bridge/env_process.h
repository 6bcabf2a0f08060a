#pragma once

#include <memory>
#include <span>

#include "subprocess.h"

namespace troupe {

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

/// A child process that holds environments, and talks to this one through a socket.
class EnvProcess {
 public:
  /// Where the child finds its end of the socket, and the shared memory.
  static constexpr int kSocket = 3, kMemory = 4;

  /// The child has no input, and its output goes to our standard error. Throws `Error`.
  EnvProcess(const std::vector<std::string>& command, int memory);
  EnvProcess(const EnvProcess&) = delete;
  EnvProcess& operator=(const EnvProcess&) = delete;
  /// Close the socket first: the child is given a few seconds to end by itself.
  ~EnvProcess();

  /// Our end of the socket, which the caller then owns.
  int take_socket() { return socket_.release(); }
  /// Describes the end of a child that has closed its socket, as in "exited with status 3".
  std::string how_it_ended();
  /// Ends a child that hangs, with a signal on which a Python process first prints where it is.
  void abort();

 private:
  Descriptor socket_;
  std::unique_ptr<Subprocess> process_;
};

}  // namespace troupe

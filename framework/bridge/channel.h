// Sockets that never block. One thread, which computes nothing, watches them all and calls wakes.
#pragma once

#include <cmath>
#include <functional>
#include <memory>

#include "audience.h"
#include "clocks.h"
#include "wire.h"

namespace troupe {

using Wake = std::function<void()>;

class ChannelClosed : public Error {
 public:
  ChannelClosed() : Error("it closed the connection") {}
};
class ChannelTimeout : public Error {
 public:
  ChannelTimeout() : Error("it did not answer in time") {}
};

/// A connection that carries messages, for one thread at a time. `Wake` callbacks are identified by
/// their address, so pass the same object each time.
class Channel {
 public:
  /// Takes over a connected stream socket.
  explicit Channel(int socket);
  ~Channel();

  /// What cannot be written at once is written by `receive`, which also reports any failure.
  void send(const wire::Message& message);
  /// Returns the next message, valid until the next call, or else arranges for `wake` to be called
  /// when there may be one. Throws `ChannelClosed`, `ChannelTimeout` or what `Splitter` throws.
  std::optional<wire::Message> receive(std::size_t limit, Timeout& timeout, const Wake& wake);
  /// From now on, `receive` first blocks for up to 20 ms. That spares two threads a wakeup.
  void keep_thread();
  /// Whether it is still open and nothing has arrived.
  bool is_quiet();
  /// As `outsider_at`, for a TCP connection.
  std::optional<std::string> outsider(Audience audience) const;
  /// Blocks until a message arrives. It suits a process that has nothing else to do.
  wire::Message await(std::size_t limit);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// A listening TCP socket, for one thread at a time.
class Listener {
 public:
  /// Throws `Error` with the system's reason.
  Listener(const std::string& host, const std::string& port);
  ~Listener();

  /// The bound address as HOST:PORT, with the port that the system chose if it was 0.
  std::string address() const;
  bool is_loopback() const;
  /// Returns a new connection, or else null and arranges for `wake` to be called when one may wait.
  std::unique_ptr<Channel> accept(const Wake& wake);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe

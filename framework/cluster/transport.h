// The network layer beneath CAF. CAF's own listener trusts whatever arrives, so CAF gets only a
// local socket, to which an authenticated peer is relayed.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "address.h"
#include "certificates.h"
#include "notice.h"
#include "worker_table.h"

namespace troupe {

/// A connection whose peer has shown its certificate and has our version. Any thread may use it.
class Tunnel {
 public:
  /// The size of a CAF message's header, and the limit on its body until `allow` is called.
  static constexpr std::size_t kHeaderBytes = 32, kFirstLimit = 4 << 20;
  /// A peer that is silent for this long counts as lost, so it must send heartbeats more often.
  static constexpr int kSilenceSeconds = 7;

  /// Closes the connection.
  virtual ~Tunnel() = default;

  /// Gives the local socket, which the caller must own and keep reading. `closed` is called once,
  /// on the transport's thread, after the caller has read all that arrived and closed that
  /// socket. Throws `Unreachable` if the process is short of descriptors.
  virtual int start(std::function<void(const std::string& reason)> closed) = 0;
  /// Sets the size limit. A message that announces a larger body ends the connection unread.
  virtual void allow(std::size_t bytes) = 0;
  /// Once this has been called, the connection ends unless it is called again every few seconds.
  /// A process whose own work is stuck then leaves, although CAF's heartbeats go on.
  virtual void keep_alive() = 0;
  virtual void close(const std::string& reason) = 0;

  std::string peer;  ///< The peer's IP address.
  std::shared_ptr<Traffic> traffic;
};
using TunnelPtr = std::shared_ptr<Tunnel>;

/// A failure to connect that may be temporary.
class Unreachable : public Error {
 public:
  using Error::Error;
};

/// One end's sockets, and the thread that serves them.
class Transport {
 public:
  /// Without certificates it uses only loopback addresses. Throws `ConfigError`.
  Transport(Party party, const std::optional<Path>& certificates);
  ~Transport();

  /// Binds the address and returns it, with the port that the system chose if it was 0.
  Address listen(const Address& address, const Notice& notice);
  /// Starts to accept peers. Both callbacks run on the transport's thread, and `refused` runs once
  /// for each distinct reason.
  void accept(std::function<void(TunnelPtr)> arrived, Notice refused);

  /// Throws `Unreachable` if it fails or is `interrupted`, and `ConfigError` for a mismatch.
  TunnelPtr dial(const Address& address, const std::function<bool()>& interrupted);

  /// No callback runs after this.
  void stop();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe

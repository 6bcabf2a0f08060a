#pragma once

#include "channel.h"

namespace troupe {

/// The program that holds a batch of environments.
class Peer {
 public:
  virtual ~Peer() = default;

  /// Returns null until the peer has sent a valid hello, and calls `wake` when it may have.
  virtual Channel* channel(const Wake& wake) = 0;
  virtual std::span<const std::byte> shared_memory() const { return {}; }
  virtual bool draws() const { return false; }
  /// Names the peer in messages, as in "its environment process".
  virtual std::string name() const = 0;
  /// Says why its channel closed, in words that follow the name.
  virtual std::string how_it_left() = 0;
  /// Drops a peer that hangs or has broken the protocol. It will not be used again.
  virtual void dismiss(const std::string& reason) = 0;
};

/// Environments that a peer steps. Each of its failures is thrown as `Error`.
std::unique_ptr<EnvBatch> remote_batch(std::unique_ptr<Peer> peer, const wire::Hello& hello,
                                       const wire::Format& format, double timeout_seconds);

}  // namespace troupe

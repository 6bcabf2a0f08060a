// An actor system with our scheduler and, in a cluster, CAF's network layer.
#pragma once

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>

#include "transport.h"

namespace troupe::actors {

struct Runtime {
  Runtime(int threads, bool spins, bool networked);

  caf::actor_system_config config;
  caf::actor_system system;
};

/// Shutting down would wait for ever on a stuck actor, so its runtime stays until the process ends.
void abandon(std::unique_ptr<Runtime> runtime);

// Each starts a tunnel and hands it to CAF. The actor gets `Disconnected` after the peer's last
// message.
/// The peer will find `link` at the other end.
void publish_through(Tunnel& tunnel, const caf::actor& link);
/// Gives that actor, or null if the tunnel closes first.
caf::actor connect_through(Tunnel& tunnel, const caf::actor& own);

}  // namespace troupe::actors

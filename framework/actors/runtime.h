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

/// Keeps a runtime until the process ends, since shutdown would wait for ever on a stuck actor.
void abandon(std::unique_ptr<Runtime> runtime);

// Each starts a tunnel and hands it to CAF. The actor gets `Disconnected` after the peer's last
// message.
/// Publishes `link`, so that the peer finds it at the other end of the tunnel.
void publish_through(Tunnel& tunnel, const caf::actor& link);
/// Returns the actor that the peer published, or null if the tunnel closes first.
caf::actor connect_through(Tunnel& tunnel, const caf::actor& own);

}  // namespace troupe::actors

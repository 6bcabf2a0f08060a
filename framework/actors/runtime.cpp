#include "runtime.h"

#include <caf/io/basp/header.hpp>
#include <caf/io/basp_broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/network/default_multiplexer.hpp>
#include <caf/io/scribe.hpp>
#include <caf/scoped_actor.hpp>

#include "protocol.h"
#include "scheduler.h"

namespace troupe::actors {
namespace {

static_assert(caf::io::basp::header_size == Tunnel::kHeaderBytes);
/// CAF files a published actor under a port, though here there is none.
constexpr std::uint16_t kNominalPort = 1;

caf::actor_system_config& with_network(caf::actor_system_config& config, bool networked) {
  if (!networked) return config;
  config.load<caf::io::middleman>();
  config.set("middleman.workers", 0);  // so messages are delivered before a connection's end
  config.set("middleman.heartbeat-interval", caf::timespan(std::chrono::seconds(1)));
  // The tunnel detects silence. CAF would mistake a long message on a slow link for silence.
  config.set("middleman.connection-timeout", caf::timespan(0));
  return config;
}

caf::actor broker_of(caf::actor_system& system) {
  return system.middleman().named_broker<caf::io::basp_broker>(caf::atom("BASP"));
}

/// Ends the helper actors of lost nodes, as CAF keeps one for every node that it has ever met.
void forget_lost_nodes(caf::actor_system& system) {
  system.middleman().run_later([handle = broker_of(system)] {
    auto* broker =
        dynamic_cast<caf::io::basp_broker*>(caf::actor_cast<caf::abstract_actor*>(handle));
    std::erase_if(broker->spawn_servers, [&](const auto& entry) {
      if (broker->instance.tbl().lookup_direct(entry.first)) return false;
      caf::anon_send_exit(entry.second, caf::exit_reason::kill);
      return true;
    });
  });
}

caf::io::scribe_ptr start(Tunnel& tunnel, const caf::actor& told) {
  const int socket = tunnel.start([address = told.address()](const std::string& reason) {
    caf::anon_send(caf::actor_cast<caf::actor>(address), Disconnected{reason});
  });
  return told.home_system().middleman().backend().new_scribe(socket);
}

}  // namespace

Runtime::Runtime(int threads, bool spins, bool networked)
    : system(with_network(with_scheduler(config, threads, spins), networked)) {}

void abandon(std::unique_ptr<Runtime> runtime) {
  static std::mutex mutex;
  static auto* const abandoned = new std::vector<std::unique_ptr<Runtime>>;
  const std::lock_guard lock(mutex);
  abandoned->push_back(std::move(runtime));
}

void publish_through(Tunnel& tunnel, const caf::actor& link) {
  forget_lost_nodes(link.home_system());
  caf::anon_send(broker_of(link.home_system()), caf::publish_atom_v, start(tunnel, link),
                 kNominalPort, caf::actor_cast<caf::strong_actor_ptr>(link),
                 std::set<std::string>());
}

caf::actor connect_through(Tunnel& tunnel, const caf::actor& own) {
  caf::actor link;
  const caf::scoped_actor asking(own.home_system());
  asking
      ->request(broker_of(own.home_system()), std::chrono::seconds(30), caf::connect_atom_v,
                start(tunnel, own), kNominalPort)
      .receive([&](const caf::node_id&, const caf::strong_actor_ptr& published,
                   const std::set<std::string>&) { link = caf::actor_cast<caf::actor>(published); },
               [](const caf::error&) {});
  return link;
}

}  // namespace troupe::actors

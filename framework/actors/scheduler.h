// A CAF scheduler for rounds that last microseconds. CAF's work stealing either burns a core while
// idle or leaves a message waiting behind a long computation, and its work sharing sleeps between
// any two messages. Here one queue feeds all threads, and an idle one spins briefly, then parks.
#pragma once

#include <caf/fwd.hpp>

namespace troupe::actors {

/// Makes `config` start this scheduler with `threads` threads. Turn `spins` off where spinning
/// would take cores from environment processes.
caf::actor_system_config& with_scheduler(caf::actor_system_config& config, int threads, bool spins);

/// Adds a thread beyond the budget, to stand in for one that is stuck.
void add_scheduler_thread(caf::actor_system& system);

}  // namespace troupe::actors

#pragma once

#include <atomic>

#include "delivery.h"
#include "experiment.h"
#include "heartbeat.h"

namespace troupe {

/// The work of one agent actor: it fills the deliveries that it is granted.
class Producer {
 public:
  virtual ~Producer() = default;

  /// Goes on from a delivery's `actor_state`. Gives a notice if it cannot do so exactly.
  virtual std::optional<std::string> restore(std::span<const std::byte> state) = 0;
  /// Returns false, and is of no further use, if `halt` is set first.
  virtual bool collect(const Grant& grant, const std::atomic<bool>& halt) = 0;
};

/// One that plays or, if the agent learns from recorded steps, one that reads them. `generation`
/// tells apart the seeds of actors that have held the same place in one run.
std::unique_ptr<Producer> make_producer(const ExperimentPtr& experiment, int actor,
                                        std::uint64_t generation, Heartbeat* heartbeat = nullptr);

}  // namespace troupe

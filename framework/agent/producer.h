#pragma once

#include <atomic>

#include "delivery.h"
#include "experiment.h"

namespace troupe {

/// The work of one agent actor: it fills the deliveries that it is granted.
class Producer {
 public:
  virtual ~Producer() = default;

  /// Goes on from a delivery's `actor_state`. Gives a notice if it cannot do so exactly.
  virtual std::optional<std::string> restore(std::span<const std::byte> state) = 0;
  /// Returns false if `halt` is set first, or to be called again with the same grant after a wake.
  virtual bool collect(const Grant& grant, const std::atomic<bool>& halt) = 0;
  /// After `collect` threw `EnvironmentCrash`, lets it go on with new environments.
  virtual void recover(const Grant& /*grant*/) {}
};

/// One that plays or, if the agent learns from recorded steps, one that reads them. `generation`
/// keeps an actor that starts afresh in mid-run from replaying the episodes of the first. `place`
/// is its number within this process, if that differs.
std::unique_ptr<Producer> make_producer(const ExperimentPtr& experiment, int actor,
                                        std::uint64_t generation, const EnvHooks& hooks = {},
                                        std::optional<int> place = {});

}  // namespace troupe

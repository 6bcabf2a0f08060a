#pragma once

#include "env_runner.h"
#include "rollout.h"
#include "variable_store.h"

namespace troupe {

/// A batch of environments being played, by one policy or by the players of a game.
class PlayLoop {
 public:
  virtual ~PlayLoop() = default;

  // These two return false while they wait for environments, as those of `EnvRunner` do.
  /// Starts a new episode in every environment that has none under way.
  virtual bool start_episodes() = 0;
  /// Takes one step in every environment.
  virtual bool step() = 0;
  /// After a crash, drops the environments and their episodes.
  virtual void restart() { envs().restart(); }

  /// Finished episodes collect there.
  virtual EnvRunner& envs() = 0;
  /// The weights of the run's main policy.
  virtual VariableStore& store() = 0;
  /// What that policy sees in each environment. It is null in a game.
  virtual const Table* seen_by_all() const { return nullptr; }
};

}  // namespace troupe

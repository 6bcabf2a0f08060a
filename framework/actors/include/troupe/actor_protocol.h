// For an agent that writes its own CAF actor. Link Troupe::actors to use this header.
//
// One such actor stands between the learner and each agent actor, which is the framework's actor
// that holds a local network and plays the environments:
//
//   learner --Credit--> your actor --Credit--> agent actor
//   learner <--Experience-- your actor <--Experience-- agent actor
//
// It must pass each of these on exactly once, and in order. It may also change the rewards, keep
// state, and send messages of its own. Its state is not part of a checkpoint.
#pragma once

#include <caf/actor.hpp>
#include <caf/actor_system.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/event_based_actor.hpp>
#include <memory>
#include <span>
#include <vector>

#include "troupe/agent.h"
#include "troupe/credit.h"

namespace troupe {

/// The first message that the actor gets.
struct Introduction {
  int index = 0;  ///< This actor's position in `peers`.
  caf::actor learner;
  caf::actor player;              ///< The agent actor.
  std::vector<caf::actor> peers;  ///< The actors of your kind, in this process.
};

/// One rollout. Row t * envs + e is step t of environment e. Whoever holds it owns it, so do not
/// touch it after sending it on. Each method throws `Error` if the agent actors send gradients.
struct Experience {
  std::int64_t steps() const;
  std::int64_t envs() const;
  /// One leaf of the observation before a row's step, with frames stacked and not normalised.
  std::vector<double> observation(std::int64_t row, std::size_t field = 0) const;
  /// A row's action as the agent chose it: choices count from 0, and reals are unclipped, unscaled.
  std::vector<double> action(std::int64_t row) const;
  /// Whether the episode ended with a row's step. The next step is then of a new episode.
  bool ended(std::int64_t row) const;
  /// The reward of each row. Changing them changes what is learned. It changes neither the returns
  /// that are reported nor the scale by which normalize.rewards divides.
  std::span<float> rewards() const;

  std::shared_ptr<Delivery> delivery;  ///< Opaque.
};

/// The base of your actor. An exception in it ends the run with the exception's message.
class CustomActor : public caf::event_based_actor {
 public:
  explicit CustomActor(caf::actor_config& config);
};

class AgentWithActor : public Agent {
 public:
  /// Called once for each agent actor in a process. The run waits for the actors at its end, so
  /// drop every handle in `on_exit`, and do not trap exit messages.
  virtual caf::actor spawn(caf::actor_system& system) const = 0;
};

}  // namespace troupe

// These never leave the process, so CAF need not be able to serialise them.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::Introduction)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::Credit)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::Experience)

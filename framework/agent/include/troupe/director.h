// For an agent whose actors play different variants of one network, as in PathNet.
//
//   director --a variant, with each credit--> actor --the returns of its episodes--> director
//
// The director lives in the learner and is saved with its checkpoints. These messages travel with
// the rollouts, so they reach other machines, and in lockstep they arrive in the order of the
// actors. Each rollout makes its own update, with the graphs of its variant.
#pragma once

#include <memory>
#include <utility>

#include "troupe/agent.h"
#include "troupe/bytes.h"

namespace troupe {

class Director {
 public:
  virtual ~Director() = default;

  /// Chooses the variant for the actor's next rollout. A repeated call must give the same variant
  /// and change nothing.
  virtual Variant variant_for(int actor) = 0;
  /// Receives the return of an episode that was played wholly in `variant`. The actor may have been
  /// given another variant since.
  virtual void hear(int actor, const Variant& variant, double episode_return) = 0;
  /// The actor has left, and another may get its number.
  virtual void dismiss(int actor) = 0;
  /// The variant that evaluations and exports use for the current task. It is fixed when that ends.
  virtual Variant best() const = 0;

  /// Returns the name prefixes of the variables to keep. All others are reset, with their slots.
  virtual std::vector<std::string> begin_next_task() = 0;

  /// Returns values to add to the run's metrics.
  virtual std::vector<std::pair<std::string, double>> metrics() const { return {}; }
  /// An SVG document for `troupe plot --paths`, or nothing.
  virtual std::string picture() const { return {}; }

  virtual void save(ByteWriter& writer) const = 0;
  virtual void load(ByteReader& reader) = 0;
};

/// An agent with a director. `act` and `learn` find the variant in their role, and must throw
/// `Error` if it is not valid. Such an agent learns from rollouts and cannot be recurrent.
class DirectedAgent : public Agent {
 public:
  /// Returns a variant whose graphs, in any task, train every variable that any variant uses. No
  /// other variant may be a longer list.
  virtual Variant widest_variant() const = 0;
  virtual std::unique_ptr<Director> make_director(Random random) const = 0;
};

}  // namespace troupe

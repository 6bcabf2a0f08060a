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

  /// For the actor's next rollout. Asking again must give the same, and change nothing.
  virtual Variant variant_for(int actor) = 0;
  /// Of an episode that was played wholly in `variant`, which the actor may since have lost.
  virtual void hear(int actor, const Variant& variant, double episode_return) = 0;
  /// The actor has left, and another may get its number.
  virtual void dismiss(int actor) = 0;
  /// What stands for the present task in evaluations and exports, and for good once it ends.
  virtual Variant best() const = 0;

  /// Gives the prefixes of the variables to keep. All others start again, and so do their slots.
  virtual std::vector<std::string> begin_next_task() = 0;

  /// For the run's metrics.
  virtual std::vector<std::pair<std::string, double>> metrics() const { return {}; }
  /// An SVG document for `troupe plot --paths`, or nothing.
  virtual std::string picture() const { return {}; }

  virtual void save(ByteWriter& writer) const = 0;
  virtual void load(ByteReader& reader) = 0;
};

/// `act` and `learn` find the variant in their role, and must throw `Error` if it is none of
/// theirs. Such an agent learns from rollouts, and has no memory.
class DirectedAgent : public Agent {
 public:
  /// One whose graphs train every variable that any variant uses, in whichever task it is given. No
  /// other may have more numbers.
  virtual Variant widest_variant() const = 0;
  virtual std::unique_ptr<Director> make_director(Random random) const = 0;
};

}  // namespace troupe

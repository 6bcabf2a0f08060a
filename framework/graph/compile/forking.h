// Finds where a small update can run as two lanes, a network or two in each. A thread then keeps
// its networks' weights, gradients and slots in its own cache, where sharing out the rows would
// move them all between cores with every update.
#pragma once

#include "phase_step.h"

namespace troupe {

/// Two runs of steps that need nothing from each other.
struct Fork {};

class ForkFinder {
 public:
  /// Call it with the steps of each phase in turn, and then with the phase's effects. Steps that
  /// touch a variable must have `lane` set. It sets `fork` and `lane`, and returns an order in
  /// which each fork is contiguous, lane after lane, or nothing if no fork would pay.
  std::vector<int> find(std::vector<PhaseStep>& steps);

 private:
  /// After a first fork even small ones pay, since the variables are then in two caches.
  bool has_forked_ = false;
};

}  // namespace troupe

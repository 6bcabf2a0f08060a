#pragma once

#include "troupe/registry.h"

namespace troupe::test {

/// The built-in agents and environments, and these:
///   my_env     the manual's: steer a point to the origin
///   Counter    observes 0, 1, 2, 3, pays 1 a step, and has a time limit of 3; it cannot save
///   Faulty     the instance and the step given in its options misbehave
///   Parent     starts a child process, and notes its start and its close in a file
///   Mixed      a one-step task whose right action depends on every part of a Dict observation
///   Reference  only the spaces of tests/reference/pytorch_agents.py
void add_everything(Registry& registry);

}  // namespace troupe::test

#pragma once

#include "env_subprocesses.h"

namespace troupe {

/// Starts a process with one Gymnasium environment, which is asked for the outcomes of other goals
/// and never stepped.
GoalJudge start_goal_judge(EnvProcessRecipe recipe);

}  // namespace troupe

#pragma once

#include "questions/navigator.h"
#include "questions/search.h"
#include "troupe/environment.h"

namespace troupe::questions {

/// The room, its semantic map and the question. `answer` is the planner's, or negative before its
/// first command.
Picture draw_search(const Kitchen& kitchen, const Search& search, int answer, bool over);

/// The room with the waypoint, and the cells that the navigator takes to be blocked.
Picture draw_walk(const Kitchen& kitchen, const Walk& walk, const Costs& costs);

}  // namespace troupe::questions

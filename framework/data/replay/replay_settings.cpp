#include "hindsight.h"
#include "troupe/replay.h"

namespace troupe {

ReplaySettings ReplaySettings::read(const Options& options, const ReplaySettings& defaults) {
  // The later steps of a return were aimed at the real goal, and so mislead about another.
  const std::int64_t usual_n_step = HindsightSettings::is_asked_for(options) ? 1 : defaults.n_step;
  ReplaySettings replay{
      options.integer("buffer_size", defaults.buffer_size, {2, 2e9}, "how many steps replay keeps"),
      options.integer("batch_size", defaults.batch_size, {1, 1e6}, "transitions in each update"),
      options.integer("warmup_steps", defaults.warmup_steps, {0},
                      "steps of play before the first update"),
      options.number("updates_per_step", defaults.updates_per_step, {1e-6, 1000},
                     "held whichever side is faster"),
      options.integer("n_step", usual_n_step, {1, 1000},
                      "rewards in a return before it is bootstrapped; 1 by default with her"),
      options.flag("prioritized", defaults.prioritized,
                   "draw transitions by the size of their errors")};
  const Options by_priority = options.only_if(replay.prioritized, "agent.prioritized is true");
  replay.priority_exponent = by_priority.number("priority_exponent", defaults.priority_exponent,
                                                {0, 1}, "alpha; 0 draws uniformly");
  replay.importance_exponent =
      by_priority.schedule("importance_exponent", defaults.importance_exponent.to, {0, 1},
                           "beta; 1 undoes all of the bias");
  replay.random_warmup = options.flag("random_warmup", defaults.random_warmup,
                                      "play the warm-up at random; false by default with --from");
  return replay;
}

}  // namespace troupe

#include <cmath>

#include "change_rules.h"
#include "troupe/distribution.h"
#include "troupe/ops.h"

namespace troupe {

ExplorationNoise::ExplorationNoise(const Options& options) {
  const std::string kind = on_change(options, change::kRefusedAfterCheckpoint)
                               .choice("noise", "white", {"white", "pink", "ornstein_uhlenbeck"},
                                       "how the noise on actions is correlated in time");
  if (kind == "ornstein_uhlenbeck") persistences_ = {0.85};
  // Equal power at time scales that lie a constant factor apart makes a spectrum of 1 / f.
  for (int steps = 1; kind == "pink" && steps <= 256; steps *= 4)
    persistences_.push_back(std::exp(-2.0 / steps));
}

Expr ExplorationNoise::draw(const Observations& seen, std::int64_t parts) const {
  Graph& graph = seen.first.graph();
  const std::int64_t envs = seen.first.size(0), count = std::ssize(persistences_);
  if (is_white()) return graph.random_normal({envs, parts});
  const Shape shape{envs, parts, count};
  // An episode starts with a new draw, so the variance is 1 from its first step.
  const Expr kept = broadcast_to(graph.constant({DType::f32, {count}}, persistences_), shape) *
                    reshape(1 - seen.first, {-1, 1, 1});
  const Expr before = reshape(seen.recall("exploration_noise", parts * count), shape);
  const Expr after = kept * before + sqrt(1 - square(kept)) * graph.random_normal(shape);
  seen.remember("exploration_noise", reshape(after, {envs, -1}));
  return sum(after, 2) / std::sqrt(static_cast<double>(count));
}

}  // namespace troupe

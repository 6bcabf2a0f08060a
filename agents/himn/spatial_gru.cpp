// The navigator's memory in Gordon et al. (2018). Each cell of the room has a few numbers, and a
// GRU rewrites those under the window ahead. From them it learns which of those cells are blocked.
#include "builtin_agents.h"
#include "himn/fields.h"
#include "troupe/network.h"

namespace troupe {
namespace {

class SpatialGru final : public Agent {
 public:
  explicit SpatialGru(const AgentSetup& setup)
      : body_(setup.network, 0, {{128, 64}, "relu", false}),
        channels_(
            setup.options.integer("channels", 4, {1, 64}, "the numbers that a cell remembers")),
        rollout_steps_(setup.options.integer("rollout_steps", 8, {1, 64},
                                             "the steps that gradients pass back through")),
        places_(setup.env.action.type().size()) {
    require_fields(setup, "Waypoints-v0", {"depth", "window", "blocked"});
  }

  AgentTraits traits() const override {
    return {.rollout_steps = rollout_steps_,
            .learning_rate = 3e-3,
            .normalize_observations = true,
            .weight_options = {"channels"},
            .learning_rate_falls = true};
  }

  /// The framework maps -1 to 1 onto the chances 0 to 1, so this gives the sigmoid of each logit.
  Decision act(const Situation& situation) const override {
    return {.action = tanh(logits_of(situation.observations) / 2)};
  }

  void learn(Update& update) const override {
    const Observations& seen = update.batch().observations;
    const Expr loss =
        mean(binary_cross_entropy(logits_of(seen), field(seen.for_critic(), "blocked")));
    update.report("occupancy_loss", loss);
    update.minimize(loss);
  }

 private:
  /// Gives [rows, places].
  Expr logits_of(const Observations& seen) const {
    require_one_frame(field(seen.for_critic(), "blocked"), places_);
    const std::int64_t rows = seen.first.size();
    // A place outside the room lies on no cell, so it reads 0 and writes nothing.
    const Expr one_hot = reshape(field(seen, "window"), {rows, places_, -1});
    const std::int64_t cells = one_hot.size(2) - 1, width = places_ * channels_;
    const Expr under = slice(one_hot, 2, 0, cells);
    Observations scan = seen;
    scan.fields = {{"", field(seen, "depth")}};
    const Expr inputs = dense_layer(body_(scan, "navigator"), "navigator/input", {3 * width});

    Expr memory = seen.recall("spatial_gru", cells * channels_);
    const std::int64_t envs = memory.size(0);
    memory = reshape(memory, {envs, cells, channels_});
    std::vector<Expr> windows;
    for (std::int64_t row = 0; row < rows; row += envs) {
      const auto now = [&](Expr all) { return slice(all, 0, row, envs); };
      memory = memory * reshape(1 - now(seen.first), {envs, 1, 1});
      const Expr before = reshape(matmul(now(under), memory), {envs, width});
      windows.push_back(rewritten(before, now(inputs)));
      memory = memory + matmul(now(under),
                               reshape(windows.back() - before, {envs, places_, channels_}), true);
    }
    seen.remember("spatial_gru", reshape(memory, {envs, -1}));
    const Expr each = reshape(concat(windows, 0), {-1, channels_});
    return reshape(dense_layer(each, "navigator/head", {.units = 1, .gain = 4}), {rows, places_});
  }

  /// One step of a GRU. `inputs` has the scan's share of the two gates and of the candidate.
  static Expr rewritten(Expr state, Expr inputs) {
    const std::int64_t width = state.size(1);
    const Expr gates =
        sigmoid(slice(inputs, 1, 0, 2 * width) +
                dense_layer(state, "navigator/gates", {.units = 2 * width, .gain = 1}));
    const Expr kept = slice(gates, 1, 0, width) * state;
    const Expr candidate =
        tanh(slice(inputs, 1, 2 * width, width) +
             dense_layer(kept, "navigator/candidate", {.units = width, .gain = 1}));
    return state + slice(gates, 1, width, width) * (candidate - state);
  }

  Network body_;
  std::int64_t channels_, rollout_steps_, places_;
};

}  // namespace

void add_spatial_gru(Registry& registry) {
  registry.add_agent<SpatialGru>(
      "spatial_gru", "learns from labels which cells ahead are blocked, with a map as its memory");
}

}  // namespace troupe

// What an agent's `learn` comes to: one graph, and the order in which to run its phases.
#pragma once

#include <string>
#include <vector>

#include "lowering.h"
#include "model.h"

namespace troupe {

/// When actors send gradients, they run one half of the update and the learner runs the other.
enum class UpdateRole : std::uint8_t { whole, gradient_only, apply_only };

struct UpdateProgram {
  /// A phase of the lowered graph, which runs `repeats` times an epoch.
  struct Stage {
    std::size_t phase = 0;
    std::int64_t repeats = 1;
    std::int64_t updates = 0;  ///< Optimizer steps in one run.
    /// A run takes this many of the shuffled units; their numbers and their rows are inputs.
    std::int64_t units = 0;
    std::string units_input, rows_input;
    /// For each reported value, its output of the graph and its place in `metrics`.
    std::vector<std::pair<std::size_t, std::size_t>> reports;
  };
  /// Stages that run in order, `epochs` times. A unit is a row, or a sequence of `unit_steps` rows.
  struct Loop {
    std::int64_t epochs = 1;
    std::int64_t units = 0;  ///< 0 outside minibatch loops.
    std::int64_t unit_steps = 1;
    std::vector<Stage> stages;
  };
  /// A graph of its own for final observations, whose results feed the input `input`.
  struct Bootstrap {
    Lowered lowered;
    std::int64_t rows;
    std::string input;
  };

  std::int64_t updates() const;
  /// The arithmetic of one round.
  double multiply_adds() const;
  /// Drops whatever follows the first run of a stage that makes an update.
  void end_after_first_update();

  Lowered lowered;
  std::vector<Loop> loops;
  std::vector<Bootstrap> bootstraps;
  std::vector<std::pair<std::string, Schedule>> schedules;  ///< Each with its input.
  std::vector<std::string> metrics;
};

/// The prefix of the inputs that hold what was seen after the last step.
inline constexpr const char* kAfterLastStep = "last/";

UpdateProgram trace_update(const Model& model, Layout& layout, std::int64_t envs, UpdateRole role,
                           Packing packing = Packing::tight);
/// The same for a model that is complete.
UpdateProgram trace_update(const Model& model, std::int64_t envs, UpdateRole role, Packing packing);

}  // namespace troupe

// The compiled form of an agent's `learn`: one graph, and the order in which to run its phases.
#pragma once

#include <string>
#include <vector>

#include "lowering.h"
#include "model.h"

namespace troupe {

/// When actors send gradients, they run one half of the update and the learner runs the other.
enum class UpdatePart : std::uint8_t { whole, gradient_only, apply_only };

/// Where in a run a batch is learned from. It stands for the steps from `steps` up to
/// `steps_after`.
struct RunPosition {
  std::int64_t steps = 0;
  std::int64_t steps_after = 0;
  std::int64_t batch = 0;  ///< The number of earlier batches.
};

struct UpdateProgram {
  /// A phase of the lowered graph, which runs `repeats` times an epoch.
  struct Stage {
    /// A phase that comes first. If its output is not 0, the loop ends.
    struct Gate {
      std::size_t phase, output;
    };
    struct Report {
      std::size_t output, metric;  ///< Its output of the graph, and its place in `metrics`.
      bool is_vital;               ///< Whether training has diverged if it is not finite.
    };

    std::size_t number = 0;  ///< The same in every part of the update.
    std::size_t phase = 0;
    std::int64_t repeats = 1;
    std::int64_t updates = 0;  ///< Optimizer steps in one run.
    std::vector<Report> reports;
    std::optional<Gate> gate;
  };
  /// Stages that run in order, `epochs` times. A unit is a row, or a sequence of `unit_steps` rows.
  struct Loop {
    bool is_periodic() const { return every_steps > 0 || every_batches > 0; }
    bool is_due(const RunPosition& position) const;

    std::int64_t every_steps = 0;  ///< 0 if the loop has no period in steps.
    std::int64_t every_batches = 0;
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

  /// The optimizer steps in a round in which every periodic loop is due.
  std::int64_t updates() const;
  /// The multiply-adds of one round.
  double multiply_adds() const;
  /// The minibatches of one round, or 1 if it learns from the whole batch.
  std::int64_t minibatches() const;
  /// Drops whatever follows the first minibatch, if it has minibatches.
  void end_after_first_minibatch();

  Lowered lowered;

  std::vector<Loop> loops;
  std::vector<Bootstrap> bootstraps;
  std::vector<Schedule> schedules;
  std::optional<std::size_t> errors_output;  ///< For the priorities of replay.
  std::vector<std::string> metrics;
};

/// The input that says which minibatch to take, as for the op "deal".
inline constexpr const char* kMinibatchDraw = "minibatch";
/// The prefix of the inputs that hold what was seen after the last step.
inline constexpr const char* kAfterLastStep = "last/";

/// `envs` is the width of a batch, as `BatchSource::width` gives it.
UpdateProgram trace_update(const Model& model, Layout& layout, std::int64_t envs, UpdatePart part,
                           Packing packing = Packing::tight);
/// The same for a model whose layout already has every variable.
UpdateProgram trace_update(const Model& model, std::int64_t envs, UpdatePart part, Packing packing);

/// A loss or a gradient, and the number of the stage that computes it.
struct VitalValue {
  Expr value;
  std::size_t stage;
};
/// Traces the gradients alone, with the call site of each node. Before the graph is lowered,
/// `inspect` may add to its outputs.
using Inspection =
    std::function<void(Trace&, const std::vector<VitalValue>&, std::vector<Expr>& outputs)>;
UpdateProgram trace_for_inspection(const Model& model, std::int64_t envs,
                                   const Inspection& inspect);

}  // namespace troupe

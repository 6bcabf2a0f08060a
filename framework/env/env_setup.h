#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host_tensor.h"
#include "troupe/environment.h"
#include "troupe/options.h"

namespace troupe {

constexpr int kLargestPictureSide = 4096;

/// One leaf of the observation space.
struct Field {
  /// Its name in messages and tables: "observation" or "observation.<key>".
  std::string label() const { return name.empty() ? "observation" : "observation." + name; }

  /// Whether it is [entities, features], in an order that means nothing.
  bool is_set() const { return layout == "set"; }
  bool is_embedded() const { return layout == "embedded"; }
  bool is_u8_image() const { return image && stacked.dtype == DType::u8; }
  /// Whether its bytes are pixels. Flags or small codes would all but vanish if divided by 255.
  bool has_pixels() const { return is_u8_image() && space.high(0) > 127; }

  std::string name;  ///< The dotted keys that lead to it; empty if it is the whole space.
  Space space;
  /// Its type as the agent gets it. Stacked frames lie along a new last axis, oldest first.
  TensorType stacked;
  // `read_layouts` sets these.
  std::string layout;
  /// Set if it counts as an image: [height, width, channels], before stacking.
  std::optional<Shape> image;
  /// The environment gives it as [leading channels, height, width, the other channels].
  std::int64_t leading_channels = 1;
  /// For a set, the field that says which of its entities are present, if there is one.
  std::optional<std::size_t> mask_field;
  bool is_set_mask = false;  ///< Whether it is such a field, and so no input of its own.
  bool for_critic = false;   ///< Whether only a critic may see it.
};

/// Maps an agent's continuous action onto bounds, as `center` + `radius` x action.
struct ActionScale {
  /// A bound near the largest float is how many environments spell "none". The choices of a mixed
  /// action each take an equal share of [-1, 1].
  ActionScale(const Space& space, std::int64_t part)
      : bounded(space.high(part) - space.low(part) < 1e30),
        center(bounded ? (space.low(part) + space.high(part)) / 2 : 0),
        radius(bounded
                   ? (space.high(part) - space.low(part) + (space.choices(part) > 0 ? 1 : 0)) / 2
                   : 1) {}

  bool bounded;
  double center, radius;
};

/// Any value of one part of a Box of actions, in the environment's units.
double random_action(const Space& space, std::int64_t part, Random& random);

/// Says what a step would have given for each of some goals. The goals are rows of f32.
using GoalJudge = std::function<void(std::span<const float> achieved,
                                     std::span<const float> desired, std::span<Outcome> outcomes)>;

/// The defaults that differ for environments that are reached through the bridge.
struct EnvDefaults {
  std::int64_t frame_stack = 1;
  double reward_clip = 0;
  std::int64_t max_restarts = 0;
};

/// Which of a run's environments an environment process holds.
struct ProcessBatch {
  int count;
  int first_index;     ///< No two environments that a command has at once share an index.
  std::uint64_t seed;  ///< Seeds what the environments' constructors draw.
  bool keeps_thread;   ///< Whether the caller may block while the process works.
};

/// The config's "env" section: an environment and what the framework wraps around it.
struct EnvSetup {
  /// Reads the keys beside "id" and "options".
  EnvSetup(std::string env_id, EnvFactory env_factory, const Options& options,
           const EnvDefaults& defaults = {});

  /// A game as one of its players has it. The fields of the game's state follow the player's own,
  /// if `with_state` is set. It can be asked of any player's view, or of the whole.
  EnvSetup as_player(int player, bool with_state) const;
  /// The joint environment behind a player's view, which is the one to run.
  EnvSetup as_whole_game() const;
  /// How many of the fields are in the spec's observation.
  std::size_t own_fields() const;

  const EnvSpec& spec() const { return factory.spec; }
  bool is_continuous() const { return spec().action.kind() == Space::Kind::box; }
  /// Whether the actions are continuous, and every part lies between finite bounds.
  bool has_bounded_actions() const;
  /// One action: f32 or i32 [parts].
  TensorType action_type() const;
  /// "the observations ... and the actions ...", for messages.
  std::string describe_spaces() const;
  /// Counts a restart after a crash and gives the notice of it, or throws `Error` past the budget.
  /// The first line of `crash` says what happened, and a traceback may follow.
  std::string spend_restart(const std::string& crash, std::int64_t& restarts) const;
  /// Whether a policy for one can play the other. Bounds may differ, since actions are mapped onto
  /// each environment's own.
  bool has_shapes_of(const EnvSetup& other) const;
  /// Unset if it can run on the learner's device. The reason follows a key in a message.
  std::optional<std::string> not_resident_because() const;
  /// The shortest side of any observed image, or 0 if there is none.
  std::int64_t smallest_image_side() const;

  /// Shifts a new frame into the stack of one environment. The first of an episode fills it.
  void push_frame(std::span<const std::byte> frame, DType dtype, std::byte* stack,
                  bool first) const;
  /// Says what is wrong with one environment's mask, if anything.
  std::optional<std::string> mask_fault(std::span<const std::uint8_t> mask) const;

  std::string id;
  EnvFactory factory;
  std::int64_t time_limit;
  std::int64_t frame_stack;
  std::int64_t action_repeat;
  double reward_clip;
  double step_timeout_seconds;
  std::int64_t max_restarts;
  bool in_process = true;
  /// If it is set, it takes the place of `factory.make`.
  std::function<std::unique_ptr<EnvBatch>(const ProcessBatch&)> start_process;
  /// Set for a plug-in's environment in this process. It makes a setup use environment processes.
  std::function<void(EnvSetup&)> isolate;
  /// Unset if the environment cannot judge goals. A call may start a process.
  std::function<GoalJudge()> make_goal_judge;
  /// Claims what the environments will need, or throws `ConfigError`.
  std::function<void()> prepare = [] {};
  /// Set for external simulators. Each simulator is one batch, of this many environments.
  std::optional<int> fixed_batch;
  /// The rows of a vector environment that has a size of its own, or 0.
  int vector_size = 0;
  /// The file of each Python module of the user's that making the environment imported.
  std::map<std::string, std::string> modules;
  /// The action space as Python has it, where Troupe's own is of another kind.
  std::string declared_actions;
  std::vector<std::string> critic_only;  ///< As the config has it.
  std::vector<Field> fields;
  std::vector<std::int64_t> action_counts;  ///< Empty for continuous actions.
  std::int64_t mask_size = 0;               ///< 0 without masks.

 private:
  void take_spaces(const EnvSpec& next, const std::function<void(const std::string&)>& refuse);
};

/// Says which element of a value lies outside its space or is not finite, if any. A Box is checked
/// against its bounds only if `box_bounds` is set.
std::optional<std::string> value_fault(const Space& space, const void* value, bool box_bounds);

}  // namespace troupe

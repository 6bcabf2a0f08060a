#include "env_setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "change_rules.h"
#include "frame_stack.h"
#include "joint_spec.h"
#include "spec_json.h"

namespace troupe {
namespace {

void add_fields(const Space& space, const std::string& name, std::int64_t frames,
                std::vector<Field>& fields) {
  for (std::size_t i = 0; i < space.parts().size(); ++i) {
    add_fields(space.parts()[i], (name.empty() ? "" : name + ".") + space.keys()[i], frames,
               fields);
  }
  if (space.is_composite()) return;
  if (std::ranges::count(fields, name, &Field::name) > 0) {
    throw Error("two parts of the observation are both named " + name);
  }
  Field& field = fields.emplace_back(Field{name, space, space.type()});
  if (frames > 1) field.stacked.shape.push_back(frames);
}

/// A stack of bytes that fills one integer ages by a shift, and that loop vectorises.
template <class Word>
void push_bytes(std::span<const std::byte> frame, std::byte* __restrict stack) {
  for (std::size_t i = 0; i < frame.size(); ++i) {
    Word word = 0;
    std::memcpy(&word, stack + i * sizeof word, sizeof word);
    word = word >> 8 | std::to_integer<Word>(frame[i]) << 8 * (sizeof word - 1);
    std::memcpy(stack + i * sizeof word, &word, sizeof word);
  }
}

}  // namespace

EnvSetup::EnvSetup(std::string env_id, EnvFactory env_factory, const Options& options,
                   const EnvDefaults& defaults)
    : id(std::move(env_id)),
      factory(std::move(env_factory)),
      time_limit(on_change(options, change::kTask & ~change::kEmptiesReplay)
                     .integer("time_limit", spec().time_limit, {0},
                              "steps until an episode is cut short; 0 is never; each environment "
                              "has its default")),
      frame_stack(on_change(options, change::kWeights)
                      .integer("frame_stack", defaults.frame_stack, {1, 64},
                               "how many observations the agent sees")),
      action_repeat(on_change(options, change::kTask)
                        .integer("action_repeat", 1, {1, 1000},
                                 "how often each action is applied; the rewards are summed")),
      reward_clip(on_change(options, change::kEmptiesReplay)
                      .number("reward_clip", defaults.reward_clip, {0},
                              "learning sees rewards limited to plus or minus this; 0 is off")),
      step_timeout_seconds(options.number("step_timeout_seconds", 60, {0, 1e9},
                                          "how long a step or reset may take; 0 is for ever")),
      max_restarts(options.integer("max_restarts", defaults.max_restarts, {0},
                                   "how many crashes of environments the run survives; 10 by "
                                   "default for those in other processes")) {
  if (action_repeat > 1 && spec().game) options.refuse("action_repeat", "must be 1 in a game");
  if (action_repeat > 1 && spec().action_masks)
    options.refuse("action_repeat", "could repeat a forbidden action");
  take_spaces(spec(), [&](const std::string& fault) { options.refuse("id", fault); });
  if (!spec().judge_goal) return;
  make_goal_judge = [judge = spec().judge_goal] {
    return [judge](std::span<const float> achieved, std::span<const float> desired,
                   std::span<Outcome> outcomes) {
      for (std::size_t i = 0, width = achieved.size() / outcomes.size(); i < outcomes.size(); ++i)
        outcomes[i] = judge(achieved.subspan(i * width, width), desired.subspan(i * width, width));
    };
  };
}

void EnvSetup::take_spaces(const EnvSpec& next,
                           const std::function<void(const std::string&)>& refuse) {
  factory.spec = EnvSpec(next);
  const Space& action = spec().action;
  if (action.is_composite() || (is_continuous() && !is_real(action.type().dtype))) {
    refuse("has the actions " + to_string(action) +
           ", but they must be Discrete, MultiDiscrete, MultiBinary, a real Box or Space::mixed");
  }
  if (spec().action_masks && is_continuous())
    refuse("declares action masks, but its actions are a Box");
  action_counts = action.counts();
  mask_size = static_cast<std::int64_t>(troupe::mask_size(spec()));
  fields.clear();
  add_fields(spec().observation, "", frame_stack, fields);
}

EnvSetup EnvSetup::as_player(int player, bool with_state) const {
  EnvSetup view = *this;
  const GameSpec& game = *spec().game;
  view.take_spaces(player_spec(whole_spec(spec()), player), [&](const std::string& fault) {
    throw ConfigError(fmt::format("the player {} of {} {}", game.players[player].name, id, fault));
  });
  if (with_state) add_fields(game.state.value(), "state", frame_stack, view.fields);
  return view;
}

EnvSetup EnvSetup::as_whole_game() const {
  EnvSetup whole = *this;
  whole.frame_stack = 1;
  whole.take_spaces(whole_spec(spec()), {});
  return whole;
}

std::size_t EnvSetup::own_fields() const { return leaf_types(spec().observation).size(); }

bool EnvSetup::has_bounded_actions() const {
  const Space& action = spec().action;
  for (std::int64_t i = 0; is_continuous() && i < action.type().size(); ++i) {
    if (!ActionScale(action, i).bounded) return false;
  }
  return is_continuous() && !action.is_mixed();
}

TensorType EnvSetup::action_type() const {
  return {is_continuous() ? DType::f32 : DType::i32, {spec().action.type().size()}};
}

std::string EnvSetup::spend_restart(const std::string& crash, std::int64_t& restarts) const {
  const std::string headline = crash.substr(0, crash.find('\n'));
  if (restarts < max_restarts) {
    return fmt::format("{}; restarting ({} of {})", headline, ++restarts, max_restarts);
  }
  if (max_restarts == 0) throw Error(crash);
  throw Error(fmt::format("{} (after {} restart{}){}", headline, max_restarts,
                          max_restarts == 1 ? "" : "s", crash.substr(headline.size())));
}

std::string EnvSetup::describe_spaces() const {
  return fmt::format("the observations {} and the actions {}", to_string(spec().observation),
                     to_string(spec().action));
}

bool EnvSetup::has_shapes_of(const EnvSetup& other) const {
  const auto same_field = [](const Field& x, const Field& y) {
    return x.name == y.name && x.for_critic == y.for_critic && x.layout == y.layout &&
           x.space.kind() == y.space.kind() && x.space.type() == y.space.type() &&
           x.space.counts() == y.space.counts();
  };
  const auto players_of = [](const EnvSetup& env) {
    return env.spec().game ? to_string(whole_spec(env.spec()).observation) : "";
  };
  return players_of(*this) == players_of(other) &&
         std::ranges::equal(fields, other.fields, same_field) &&
         action_type() == other.action_type() && action_counts == other.action_counts &&
         (!(spec().action.is_mixed() || other.spec().action.is_mixed()) ||
          to_string(spec().action) == to_string(other.spec().action)) &&
         mask_size == other.mask_size;
}

std::optional<std::string> EnvSetup::not_resident_because() const {
  if (!factory.resident)
    return fmt::format("needs an environment that is written with troupe/resident.h, and {} is not",
                       id);
  if (!in_process) return "cannot go with env.isolated";
  if (fields[0].image || fields[0].is_set())
    return "needs an observation that is read as a vector, and not as an image or a set";
  return std::nullopt;
}

std::int64_t EnvSetup::smallest_image_side() const {
  std::int64_t smallest = 0;
  for (const Field& field : fields) {
    if (!field.image) continue;
    const std::int64_t side = std::min((*field.image)[0], (*field.image)[1]);
    smallest = smallest == 0 ? side : std::min(smallest, side);
  }
  return smallest;
}

void EnvSetup::push_frame(std::span<const std::byte> frame, DType dtype, std::byte* stack,
                          bool first) const {
  const std::int64_t frames = frame_stack;
  if (!first && size_of(dtype) == 1 && std::endian::native == std::endian::little) {
    if (frames == 2) return push_bytes<std::uint16_t>(frame, stack);
    if (frames == 4) return push_bytes<std::uint32_t>(frame, stack);
  }
  with_type(dtype, [&]<class T>(T) {
    const std::span values(reinterpret_cast<const T*>(frame.data()), frame.size() / sizeof(T));
    push_onto_stack(values, reinterpret_cast<T*>(stack), frames, first);
  });
}

std::optional<std::string> EnvSetup::mask_fault(std::span<const std::uint8_t> mask) const {
  for (std::size_t part = 0; part < action_counts.size(); ++part) {
    if (std::ranges::count(mask.first(action_counts[part]), 0) == action_counts[part]) {
      return action_counts.size() == 1 ? "allows no action"
                                       : fmt::format("allows no choice for part {}", part);
    }
    mask = mask.subspan(action_counts[part]);
  }
  return std::nullopt;
}

double random_action(const Space& space, std::int64_t part, Random& random) {
  const double low = space.low(part), high = space.high(part);
  if (space.choices(part) > 0) return low + random.below(static_cast<int>(space.choices(part)));
  return ActionScale(space, part).bounded ? random.uniform(low, high)
                                          : std::clamp(random.normal(), low, high);
}

std::optional<std::string> value_fault(const Space& space, const void* value, bool box_bounds) {
  const bool bounded = box_bounds || space.kind() != Space::Kind::box;
  return with_type(space.type().dtype, [&]<class T>(T) -> std::optional<std::string> {
    for (std::int64_t i = 0, size = space.type().size(); i < size; ++i) {
      const auto x = static_cast<double>(static_cast<const T*>(value)[i]);
      if (!std::isfinite(static_cast<float>(x))) {
        return fmt::format("is not finite: element {} is {}", i, x);
      }
      // An f32 may lie just past a bound that was given as a double.
      const auto round = [](double bound) {
        return std::is_same_v<T, float> ? static_cast<float>(bound) : bound;
      };
      if (bounded && (x < round(space.low(i)) || x > round(space.high(i)))) {
        return fmt::format("is out of range: element {} is {}, not from {} to {}", i, x,
                           space.low(i), space.high(i));
      }
    }
    return std::nullopt;
  });
}

}  // namespace troupe

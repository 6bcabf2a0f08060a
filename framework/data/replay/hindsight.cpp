#include "hindsight.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "change_rules.h"
#include "rows.h"
#include "special_options.h"

namespace troupe {
namespace {

std::size_t field_named(const EnvSetup& env, const std::string& name) {
  return std::ranges::find(env.fields, name, &Field::name) - env.fields.begin();
}

}  // namespace

bool HindsightSettings::is_asked_for(const Options& agent) {
  return peek(agent, "her") != nullptr && peek_flag(agent, "her") != false;
}

std::optional<HindsightSettings> HindsightSettings::read(const Options& agent) {
  const std::optional<Options> her =
      read_switched_section(on_change(agent, change::kRefusedAfterCheckpoint), "her",
                            "hindsight replay: true, or a section with strategy (future, final or "
                            "episode) and goals (4)");
  if (!her) return std::nullopt;
  const std::vector<std::string> names{"future", "final", "episode"};
  const std::string name =
      her->choice("strategy", "future", names, "which achieved goals are taken");
  return HindsightSettings{
      static_cast<Strategy>(std::ranges::find(names, name) - names.begin()),
      her->number("goals", 4, {0, 1000}, "relabelled transitions for each real one")};
}

std::optional<std::string> HindsightSettings::unfit_because(const EnvSetup& env) {
  const std::size_t achieved = field_named(env, env.spec().achieved_goal),
                    desired = field_named(env, env.spec().desired_goal);
  if (env.spec().game) return "cannot be used in a game";
  if (std::max(achieved, desired) == env.fields.size() ||
      env.fields[achieved].stacked != env.fields[desired].stacked) {
    return fmt::format("needs a Dict observation with {} and {} of one shape, and {} has {}",
                       env.spec().achieved_goal, env.spec().desired_goal, env.id,
                       to_string(env.spec().observation));
  }
  if (!env.make_goal_judge) {
    return fmt::format(
        "needs the reward for other goals, which {} does not give; that takes compute_reward in "
        "Python, without env.vector, or EnvSpec::judge_goal in C++",
        env.id);
  }
  if (env.action_repeat > 1)
    return "cannot go with env.action_repeat, which hides what the steps between achieved";
  return std::nullopt;
}

Hindsight::Hindsight(const HindsightSettings& settings, const EnvSetup& env, std::int64_t n_step)
    : settings_(settings),
      env_(&env),
      n_step_(n_step),
      achieved_field_(field_named(env, env.spec().achieved_goal)),
      desired_field_(field_named(env, env.spec().desired_goal)),
      judge_(env.make_goal_judge()) {}

std::int64_t Hindsight::choose_goal(const ReplayBuffer& replay, std::int64_t step, Random& random) {
  using enum HindsightSettings::Strategy;
  candidates_.clear();
  for (std::optional later = step; later; later = replay.step_after(*later))
    candidates_.push_back(*later);
  if (settings_.strategy == final) return candidates_.back();
  if (settings_.strategy == episode) {
    for (auto earlier = replay.step_before(step); earlier; earlier = replay.step_before(*earlier))
      candidates_.push_back(*earlier);
  }
  return candidates_[random.below(static_cast<int>(candidates_.size()))];
}

void Hindsight::ask(const std::byte* achieved, const std::byte* desired) {
  const TensorType& type = env_->fields[achieved_field_].space.type();
  with_type(type.dtype, [&]<class T>(T value) {
    for (const auto& [from, to] :
         {std::pair(achieved, &achieved_), std::pair(desired, &desired_)}) {
      for (std::size_t at = 0; at < type.bytes(); at += sizeof value) {
        std::memcpy(&value, from + at, sizeof value);  // a record's parts are not aligned
        to->push_back(static_cast<float>(value));
      }
    }
  });
  outcomes_.emplace_back();
}

void Hindsight::write_goal(const std::byte* goal, HostTensor& column, std::int64_t row) const {
  const TensorType& type = env_->fields[desired_field_].space.type();
  const std::size_t element = size_of(type.dtype);
  for (std::int64_t frame = 0; frame < env_->frame_stack; ++frame)
    copy_strided(row_in(column, row) + frame * element, env_->frame_stack, goal, 1, type.size(),
                 element);
}

void Hindsight::check_judge(double paid, double judged, double if_met) {
  constexpr int kMostDisagreement = 20, kMostIndifference = 1000;
  heeds_goal_ = heeds_goal_ || judged != if_met;
  if (!heeds_goal_ && ++indifference_ == kMostIndifference) {
    throw Error(fmt::format(
        "{} gives the same reward whether or not the goal that it is asked about is met; "
        "agent.her needs it to use the goal that it is given, and not its own",
        env_->id));
  }
  // These may differ now and then, as after a crash, or where a met goal gives way to the next.
  const bool differ = std::abs(paid - judged) > 1e-3 * (1 + std::abs(paid));
  disagreement_ = std::max(0, disagreement_ + (differ ? 1 : -2));
  if (disagreement_ < kMostDisagreement) return;
  throw Error(fmt::format(
      "{} paid {:g} for a step, but gives {:g} when it is asked about that step's own goal; "
      "agent.her needs the two to agree, so put any scale or cost into both",
      env_->id, paid, judged));
}

void Hindsight::relabel(ReplayBuffer& replay, std::span<const std::int64_t> drawn,
                        std::int64_t first_row, const Random& random, Table& sample) {
  relabelled_.clear();
  achieved_.clear();
  desired_.clear();
  outcomes_.clear();
  for (std::int64_t row = 0; row < std::ssize(drawn); ++row) {
    Random own = random.fork(first_row + row);
    if (own.uniform(0, settings_.goals + 1) < 1) continue;
    Relabelled& each = relabelled_.emplace_back(
        Relabelled{row, choose_goal(replay, drawn[row], own), outcomes_.size()});
    for (std::optional step = drawn[row]; step && std::cmp_less(each.steps, n_step_);
         step = replay.step_after(*step), ++each.steps) {
      const std::byte* achieved = replay.frame(*step, achieved_field_);
      ask(achieved, replay.frame(each.goal_step, achieved_field_));
      each.ended = replay.is_terminal(*step);
      if (each.ended) ask(achieved, replay.frame(*step, desired_field_));
    }
  }
  if (relabelled_.empty()) return;
  const std::byte* const probe = replay.frame(drawn[0], achieved_field_);
  ask(probe, probe);
  ask(probe, replay.frame(drawn[0], desired_field_));
  judge_(achieved_, desired_, outcomes_);

  for (Outcome& outcome : outcomes_) {
    if (!std::isfinite(static_cast<float>(outcome.reward)))
      throw Error(fmt::format("{}: the reward for another goal is not finite: {}", env_->id,
                              outcome.reward));
    if (env_->reward_clip > 0)
      outcome.reward = std::clamp(outcome.reward, -env_->reward_clip, env_->reward_clip);
  }
  check_judge(replay.reward(drawn[0]), outcomes_.back().reward, outcomes_.end()[-2].reward);
  const std::size_t before = ReplayBuffer::kSeen + desired_field_,
                    after = before + (sample.size() - ReplayBuffer::kSeen) / 2;
  for (const Relabelled& each : relabelled_) {
    const std::span outcomes = std::span(outcomes_).subspan(each.first_question, each.steps);
    // An ending that the real goal does not explain, such as a crash, stays one.
    if (each.ended && !outcomes_[each.first_question + each.steps].terminated)
      outcomes.back().terminated = true;
    replay.write_transition(drawn[each.row], sample, each.row, outcomes);
    for (const std::size_t column : {before, after})
      write_goal(replay.frame(each.goal_step, achieved_field_), sample[column], each.row);
  }
}

}  // namespace troupe

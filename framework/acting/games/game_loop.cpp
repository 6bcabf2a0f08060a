#include "game_loop.h"

#include <fmt/core.h>

#include <algorithm>

#include "clocks.h"
#include "statistics.h"

namespace troupe {

GameLoop::GameLoop(const EnvSetup& view, const EnvGroup& group)
    : whole_(view.as_whole_game()),
      metrics_(view.spec().metrics.size()),
      layout_(game()),
      players_(game().players.size()),
      shown_(make_table(observed_columns(whole_), group.count)),
      moves_(Column{"", whole_.action_type()}.rows(group.count)),
      envs_(whole_, group, shown_),
      random_(group.seed.fork(~static_cast<std::uint64_t>(group.first))),
      matches_(group.count) {
  for (int env = 0; env < group.count; ++env) {
    for (const JointLayout::Part& part : layout_.players) {
      seats_.push_back(
          {.env = env,
           .player = static_cast<int>(seats_.size() % players_),
           .move = &moves_.as<float>()[env * layout_.state.first_action + part.first_action]});
    }
  }
}

std::span<std::byte> GameLoop::leaf(std::size_t index, int env) {
  const std::size_t bytes = shown_[index].bytes.size() / matches_.size();
  return std::span(shown_[index].bytes).subspan(env * bytes, bytes);
}

void GameLoop::refuse(const Seat& seat, const std::string& fault) const {
  throw Error(
      fmt::format("{}: {} {}", envs_.where(seat.env), game().players[seat.player].name, fault));
}

bool GameLoop::start_episodes() {
  if (!envs_.start_episodes()) return false;
  for (const int env : envs_.started()) {
    for (Seat& seat : seats_of(env)) seat.state = {};
    matches_[env].opponent = take_seats(env, matches_[env].games, seats_of(env), random_);
    matches_[env].games += matches_[env].opponent.is_there;
    read_turn(env, {});
  }
  return true;
}

void GameLoop::choose_moves() {
  const Stopwatch watch(acting_seconds_);
  to_act_.resize(choosers_.size());
  for (std::vector<Seat*>& seats : to_act_) seats.clear();
  for (Seat& seat : seats_) {
    if (std::exchange(seat.state.acts, 0) != 0) to_act_.at(seat.state.chooser).push_back(&seat);
  }
  for (std::size_t chooser = 0; chooser < choosers_.size(); ++chooser) {
    if (to_act_[chooser].empty()) continue;
    choosers_[chooser]->choose(to_act_[chooser], random_.bits());
    for (const Seat* seat : to_act_[chooser]) {
      if (seat->state.stream >= 0) on_action(*seat);
    }
  }
}

bool GameLoop::step() {
  if (!envs_.is_waiting()) choose_moves();
  std::vector<Episode>& finished = envs_.finished();
  const std::size_t before = finished.size();
  try {
    if (!envs_.step(moves_)) return false;
  } catch (const EnvironmentCrash&) {
    finished.resize(before);  // which have not been scored
    throw;
  }
  for (int env = 0; env < std::ssize(matches_); ++env) read_turn(env, envs_.outcomes()[env]);
  for (Episode& episode : std::span(finished).subspan(before)) score(episode);
  return true;
}

void GameLoop::read_turn(int env, const Outcome& whole) {
  const bool is_over = whole.terminated || whole.truncated;
  const std::byte* rewards = leaf(JointLayout::kRewards, env).data();
  const std::span<const std::byte> statuses = leaf(JointLayout::kStatuses, env);
  bool somebody_acts = false;
  for (Seat& seat : seats_of(env)) {
    double reward = 0;
    std::memcpy(&reward, rewards + seat.player * sizeof reward, sizeof reward);
    if (!std::isfinite(static_cast<float>(reward)))
      refuse(seat, fmt::format("has a reward that is not finite: {}", reward));
    auto status = static_cast<Turn::Status>(statuses[seat.player]);
    if (status > Turn::kTruncated) refuse(seat, "has a status that is not from 0 to 3");
    seat.state.total_reward += reward;
    seat.state.owed += reward;
    seat.state.is_present |= status != Turn::kWaits || reward != 0 ? 1 : 0;
    if (is_over && status <= Turn::kActs)
      status = whole.terminated ? Turn::kTerminated : Turn::kTruncated;
    if (status == Turn::kActs) begin_turn(seat);
    if (status > Turn::kActs) end_episode(seat, status == Turn::kTerminated);
    somebody_acts |= status == Turn::kActs;
  }
  if (!somebody_acts && !is_over)
    throw Error(envs_.where(env) + ": no player is to act, and the game has not ended");
}

void GameLoop::begin_turn(Seat& seat) {
  const Chooser& chooser = *choosers_[seat.state.chooser];
  observe(seat, std::exchange(seat.state.is_in_play, 1) == 0);
  if (const auto fault = chooser.mask_of(seat).empty()
                             ? std::nullopt
                             : chooser.model().env.mask_fault(chooser.mask_of(seat)))
    refuse(seat, "is to act, but its action_mask " + *fault);
  if (seat.state.stream >= 0) on_turn(seat);
  seat.state.acts = 1;
  seat.state.owed = 0;
}

void GameLoop::end_episode(Seat& seat, bool terminated) {
  if (std::exchange(seat.state.is_in_play, 0) == 0 || seat.state.stream < 0) return;
  if (!terminated) {
    const Chooser& chooser = *choosers_[seat.state.chooser];
    observe(seat, false);
    // Nothing is chosen there, but a value is estimated.
    const std::span<std::uint8_t> mask = chooser.mask_of(seat);
    if (!mask.empty() && chooser.model().env.mask_fault(mask)) std::ranges::fill(mask, 1);
  }
  on_ending(seat, terminated);
}

void GameLoop::observe(Seat& seat, bool is_first) {
  const Chooser& chooser = *choosers_[seat.state.chooser];
  const Model& model = chooser.model();
  const JointLayout::Part& own = layout_.players[seat.player];
  if (is_first) {
    seat.seen.assign(chooser.offset_of(model.seen.size()), {});
    const float one = 1;
    std::memcpy(&seat.seen[chooser.offset_of(model.first_column)], &one, sizeof one);
  }
  for (std::size_t i = 0; i < model.env.fields.size(); ++i) {
    const Field& field = model.env.fields[i];
    const std::span<const std::byte> frame = leaf(
        i < own.leaves ? own.first_leaf + i : layout_.state.first_leaf + i - own.leaves, seat.env);
    if (field.space.kind() != Space::Kind::box) {
      if (const auto fault = value_fault(field.space, frame.data(), false))
        refuse(seat, "has an " + field.label() + " that " + *fault);
    }
    // A row has no alignment, so the stack is moved as bytes.
    const std::size_t size = size_of(field.stacked.dtype), frames = model.env.frame_stack;
    std::byte* stack = &seat.seen[chooser.offset_of(i)];
    if (frames == 1) {
      std::ranges::copy(frame, stack);
      continue;
    }
    std::memmove(stack, stack + size, frame.size() * frames - size);
    for (std::size_t at = 0; at < frame.size(); at += size) {
      for (std::size_t age = is_first ? 0 : frames - 1; age < frames; ++age)
        std::memcpy(stack + at * frames + age * size, &frame[at], size);
    }
  }
  if (model.env.mask_size > 0)
    std::ranges::copy(leaf(own.first_leaf + own.leaves, seat.env),
                      &seat.seen[chooser.offset_of(model.env.fields.size())]);
}

/// A side wins if its players' mean return is higher than the others'.
void GameLoop::score(Episode& episode) {
  const std::size_t first = episode.metrics.size();
  episode.metrics.resize(metrics_, NAN);
  ReturnSum own, others;
  for (const Seat& seat : seats_of(episode.env)) {
    if (seat.state.is_present == 0) continue;
    ReturnSum& side = seat.state.counts != 0 ? own : others;
    side = {side.total + seat.state.total_reward, side.episodes + 1};
    if (seat.state.counts != 0)
      episode.metrics[first + kFirstReturn + seat.player] = seat.state.total_reward;
  }
  const auto mean_of = [](const ReturnSum& side) {
    return side.episodes > 0 ? side.mean_since({}) : 0;
  };
  episode.total_reward = mean_of(own);
  const Opponent& opponent = matches_[episode.env].opponent;
  if (opponent.is_there == 0) return;
  const double result = mean_of(own) > mean_of(others)   ? 1
                        : mean_of(own) < mean_of(others) ? 0
                                                         : 0.5;
  episode.metrics[first + kOpponentScore] = result;
  episode.metrics[first + kOpponentVersion] = opponent.version;
  episode.metrics[first + kRating] =
      opponent.rating + 800 * (result - 0.5);  // a performance rating
}

void GameLoop::restart() {
  for (Seat& seat : seats_) {
    if (seat.state.is_in_play != 0 && seat.state.stream >= 0) on_loss(seat);
    seat.state = {};
  }
  envs_.restart();
}

void GameLoop::save(ByteWriter& writer) {
  writer.write(random_);
  writer.write(matches_);
  for (const Seat& seat : seats_) {
    writer.write(seat.state);
    writer.write(seat.seen);
  }
  envs_.save(writer);
}

bool GameLoop::load(ByteReader& reader) {
  const std::size_t count = matches_.size();
  reader.read(random_);
  reader.read(matches_);
  bool fits = matches_.size() == count;
  for (Seat& seat : seats_) {
    reader.read(seat.state);
    reader.read(seat.seen);
    const auto chooser = static_cast<std::size_t>(seat.state.chooser);
    fits = fits && chooser < choosers_.size() && seat.state.acts <= seat.state.is_in_play &&
           (seat.state.is_in_play == 0 ||
            seat.seen.size() ==
                choosers_[chooser]->offset_of(choosers_[chooser]->model().seen.size()));
  }
  if (!fits) throw Error("the saved games do not fit the players");
  return envs_.load(reader);
}

}  // namespace troupe

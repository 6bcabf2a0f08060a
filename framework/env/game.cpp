#include "troupe/game.h"

#include <fmt/core.h>

#include <algorithm>

#include "joint_spec.h"
#include "spec_json.h"

namespace troupe {

int Turn::checked(int player) const {
  if (player >= 0 && player < std::ssize(statuses_)) return player;
  throw Error(fmt::format("it named the player {}, and its players are 0 to {}", player,
                          statuses_.size() - 1));
}

bool Moves::has(int player) const {
  return player >= 0 && player < std::ssize(actions_) &&
         !(actions_[player].choices.empty() && actions_[player].values.empty());
}

const Action& Moves::operator[](int player) const {
  if (has(player)) return actions_[player];
  throw Error(fmt::format("it read the move of the player {}, who was not asked to act", player));
}

void Game::observe_state(Observation /*observation*/) const {
  throw Error("its spec has a state, so it needs the method observe_state");
}

/// Makes a game the one environment of joint_spec.h.
class GameAdapter final : public Environment {
 public:
  GameAdapter(const EnvSpec& joint, std::unique_ptr<Game> game)
      : spec_(joint.game),
        layout_(*spec_),
        game_(std::move(game)),
        moves_(spec_->players.size()),
        choices_(layout_.state.first_action) {
    for (const TensorType& leaf : leaf_types(joint.observation))
      buffers_.push_back({leaf.dtype, static_cast<std::size_t>(leaf.size())});
  }

  void reset(Random& random, Observation observation) override {
    clear_turn();
    game_->reset(random, turn_);
    if (turn_.has_ended_) throw Error("it ended in its reset");
    show(observation);
  }

  Outcome step(Action action, Random& random, Observation observation) override {
    for (std::size_t player = 0; player < moves_.size(); ++player) {
      const JointLayout::Part& part = layout_.players[player];
      const std::span<const float> values = action.values.subspan(part.first_action, part.actions);
      const std::span<std::int32_t> choices =
          std::span(choices_).subspan(part.first_action, part.actions);
      if (turn_.statuses_[player] != Turn::kActs) {
        moves_[player] = {};
      } else if (spec_->players[player].action.kind() == Space::Kind::box) {
        moves_[player] = {.values = values};
      } else {
        std::ranges::transform(values, choices.begin(),
                               [](float x) { return static_cast<std::int32_t>(x); });
        moves_[player] = {.choices = choices};
      }
    }
    clear_turn();
    game_->step(Moves(moves_), random, turn_);
    show(observation);
    return {.terminated = turn_.has_ended_};
  }

  void metrics(std::span<double> values) const override { game_->metrics(values); }
  Picture render() const override { return game_->render(); }

  bool save(ByteWriter& writer) const override {
    writer.write(turn_.statuses_);
    return game_->save(writer);
  }
  void load(ByteReader& reader) override {
    reader.read(turn_.statuses_);
    turn_.statuses_.resize(moves_.size());
    game_->load(reader);
  }

 private:
  void clear_turn() {
    turn_.rewards_.assign(moves_.size(), 0);
    turn_.statuses_.assign(moves_.size(), Turn::kWaits);
    turn_.has_ended_ = false;
  }

  void show(Observation joint) {
    for (std::size_t leaf = 0; leaf < buffers_.size(); ++leaf)
      buffers_[leaf].data = joint.bytes(leaf).data();
    std::ranges::copy(std::as_bytes(std::span(turn_.rewards_)),
                      joint.bytes(JointLayout::kRewards).begin());
    std::ranges::copy(turn_.statuses_, joint.field<std::uint8_t>(JointLayout::kStatuses).begin());
    const Observation::Buffer no_mask{};
    const auto view_of = [&](const JointLayout::Part& part, bool has_mask) {
      return Observation(std::span(buffers_).subspan(part.first_leaf, part.leaves),
                         has_mask ? buffers_[part.first_leaf + part.leaves] : no_mask, 0);
    };
    for (int player = 0; player < std::ssize(moves_); ++player) {
      const Turn::Status status = turn_.statuses_[player];
      if (status == Turn::kTruncated || (status != Turn::kTerminated && !turn_.has_ended_))
        game_->observe(player,
                       view_of(layout_.players[player], spec_->players[player].action_masks));
    }
    if (spec_->state) game_->observe_state(view_of(layout_.state, false));
  }

  std::shared_ptr<const GameSpec> spec_;
  JointLayout layout_;
  std::unique_ptr<Game> game_;
  Turn turn_;
  std::vector<Action> moves_;
  std::vector<std::int32_t> choices_;
  std::vector<Observation::Buffer> buffers_;
};

EnvFactory game_env(const GameSpec& spec, std::function<std::unique_ptr<Game>()> make_one) {
  const EnvSpec joint = joint_spec(spec);
  return EnvFactory::of(joint, [joint, make_one = std::move(make_one)] {
    return std::make_unique<GameAdapter>(joint, make_one());
  });
}

}  // namespace troupe

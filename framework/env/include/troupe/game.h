// A game is an environment with several players. Each step says who must act next, and may give any
// player a reward or an ending. That covers simultaneous moves, turns in any order, and players
// that come and go. Players are numbered as in the spec.
#pragma once

#include <optional>

#include "troupe/environment.h"

namespace troupe {

struct Player {
  std::string name;
  Space observation;
  Space action;  ///< Anything but a Dict or a Tuple.
  bool action_masks = false;
};

struct GameSpec {
  std::vector<Player> players;       ///< All that can ever take part; up to 256.
  std::int64_t time_limit = 0;       ///< In steps of the game; 0 is none.
  std::vector<std::string> metrics;  ///< Names for what `Game::metrics` reports.
  std::optional<Space> state;        ///< What only a critic may see; see `Game::observe_state`.
};

/// What a reset or a step has led to. A player that is not named waits, and is paid nothing.
class Turn {
 public:
  enum Status : std::uint8_t { kWaits, kActs, kTerminated, kTruncated };

  /// The player must act in the next step. Somebody must, unless the game has ended.
  void acts(int player) { statuses_[checked(player)] = kActs; }
  void pay(int player, double reward) { rewards_[checked(player)] += reward; }
  /// These end one player's episode, as in `Outcome`, while the game goes on.
  void terminate(int player) { statuses_[checked(player)] = kTerminated; }
  void truncate(int player) { statuses_[checked(player)] = kTruncated; }
  /// Ends the game, and terminates every player that is still in it.
  void end() { has_ended_ = true; }

 private:
  friend class GameAdapter;
  int checked(int player) const;

  std::vector<double> rewards_;
  std::vector<Status> statuses_;
  bool has_ended_ = false;
};

/// The actions of one step, by player.
class Moves {
 public:
  explicit Moves(std::span<const Action> actions = {}) : actions_(actions) {}

  /// Whether the player was asked to act.
  bool has(int player) const;
  /// Throws `Error` if it was not.
  const Action& operator[](int player) const;

 private:
  std::span<const Action> actions_;
};

/// One game. The methods mean what they do in `Environment`.
class Game {
 public:
  virtual ~Game() = default;

  virtual void reset(Random& random, Turn& turn) = 0;
  virtual void step(Moves moves, Random& random, Turn& turn) = 0;
  /// Writes what a player sees now, and its mask. It is also called for players that wait, since a
  /// time limit may end their episodes. Only the mask of one that acts must allow something.
  virtual void observe(int player, Observation observation) const = 0;
  /// Needed only if the spec has a `state`.
  virtual void observe_state(Observation observation) const;

  virtual void metrics(std::span<double> /*values*/) const {}
  virtual Picture render() const { return {}; }
  virtual bool save(ByteWriter& /*writer*/) const { return false; }
  virtual void load(ByteReader& /*reader*/) {}
};

/// A base that saves and loads a game whose whole state is one plain struct.
template <PlainData State>
class GameWith : public Game {
 public:
  bool save(ByteWriter& writer) const final {
    writer.write(state_);
    return true;
  }
  void load(ByteReader& reader) final { reader.read(state_); }

 protected:
  State state_{};
};

/// Makes the factory to register with `Registry::add_env`. Throws `Error` if the spec is not sound.
EnvFactory game_env(const GameSpec& spec, std::function<std::unique_ptr<Game>()> make_one);

}  // namespace troupe

#pragma once

#include "chooser.h"
#include "joint_spec.h"
#include "play_loop.h"

namespace troupe {

/// Plays a batch of games. It follows each player through its own turns: it stacks its frames,
/// keeps its memory, and adds up its rewards between one turn and the next. A subclass seats the
/// players.
class GameLoop : public PlayLoop {
 public:
  /// `view` is the game as any of its players has it.
  GameLoop(const EnvSetup& view, const EnvGroup& group);

  bool start_episodes() final;
  bool step() final;
  void restart() final;
  EnvRunner& envs() final { return envs_; }

  double take_acting_seconds() { return std::exchange(acting_seconds_, 0); }
  /// Call it between `start_episodes` and `step`.
  void save(ByteWriter& writer);
  /// Returns false if the games in progress were not saved. `restart` must then follow.
  bool load(ByteReader& reader);

 protected:
  /// Who one game is played against.
  struct Opponent {
    std::int64_t is_there = 0;
    double version = NAN, rating = NAN;  ///< Of a snapshot from the pool.
  };

  /// Sets `chooser`, `stream` and `counts` for a game that begins. It is number `game` of `env`.
  virtual Opponent take_seats(int env, std::int64_t game, std::span<Seat> seats,
                              Random& random) = 0;
  // These are called only for a seat that has a stream.
  /// It is to act on `seen`. Its last step, if its episode has had one, earned `state.owed`.
  virtual void on_turn(const Seat& /*seat*/) {}
  virtual void on_action(const Seat& /*seat*/) {}
  /// Its last step earned `state.owed`, and ended its episode. Unless `terminated`, `seen` is
  /// final.
  virtual void on_ending(const Seat& /*seat*/, bool /*terminated*/) {}
  /// Its episode is lost, with its last turn.
  virtual void on_loss(const Seat& /*seat*/) {}

  const GameSpec& game() const { return *whole_.spec().game; }

  std::vector<std::unique_ptr<Chooser>> choosers_;

 private:
  struct Match {
    std::int64_t games = 0;
    Opponent opponent;
  };

  std::span<Seat> seats_of(int env) { return std::span(seats_).subspan(env * players_, players_); }
  std::span<std::byte> leaf(std::size_t index, int env);
  void choose_moves();
  void read_turn(int env, const Outcome& whole);
  void begin_turn(Seat& seat);
  void end_episode(Seat& seat, bool terminated);
  void observe(Seat& seat, bool is_first);
  void score(Episode& episode);
  [[noreturn]] void refuse(const Seat& seat, const std::string& fault) const;

  EnvSetup whole_;
  std::size_t metrics_;  ///< How many a player's view has.
  JointLayout layout_;
  std::size_t players_;
  Table shown_;
  HostTensor moves_;
  EnvRunner envs_;
  Random random_;
  std::vector<Seat> seats_;
  std::vector<Match> matches_;
  std::vector<std::vector<Seat*>> to_act_;  ///< For each chooser.
  double acting_seconds_ = 0;
};

}  // namespace troupe

// Tic-tac-toe and Connect Four. Two players take turns to place stones, and the first to have
// enough of them in a line wins.
#include <array>

#include <cmath>
#include "builtin_envs.h"
#include "drawing.h"
#include "troupe/game.h"

namespace troupe {
namespace {

struct Board {
  int rows, columns, line;
  bool stones_fall;  ///< If so, a move is a column, and otherwise a cell.

  int cells() const { return rows * columns; }
  int moves() const { return stones_fall ? columns : cells(); }
};

struct Position {
  std::array<std::int8_t, 42>
      owner;  ///< Row by row from the top: 0 if empty, or the player plus 1.
  int stones;
};

class InARow final : public GameWith<Position> {
 public:
  InARow(Board board, int random_moves) : board_(board), random_moves_(random_moves) {}

  static GameSpec spec(const Board& board) {
    const Space stones = Space::box({board.rows, board.columns, 2}, {0}, {1}, DType::u8);
    const Space moves = Space::discrete(board.moves());
    return {.players = {{"first", stones, moves, true}, {"second", stones, moves, true}}};
  }

  void reset(Random& random, Turn& turn) override {
    state_ = {};
    const int opening = random.below(random_moves_ + 1);
    while (state_.stones < opening) {
      const int move = random.below(board_.moves());
      if (state_.owner[move] == 0 && place(move)) state_ = {};  // an opening leaves a game to play
    }
    turn.acts(mover());
  }

  void step(Moves moves, Random& /*random*/, Turn& turn) override {
    const int player = mover();
    const bool has_won = place(moves[player].choices[0]);
    if (has_won) {
      turn.pay(player, 1);
      turn.pay(1 - player, -1);
    }
    if (has_won || state_.stones == board_.cells()) return turn.end();
    turn.acts(mover());
  }

  /// Each cell has two entries: for the player's own stone, and for the other's.
  void observe(int player, Observation observation) const override {
    const std::span<std::uint8_t> seen = observation.field<std::uint8_t>();
    for (std::size_t cell = 0; cell < seen.size() / 2; ++cell) {
      seen[2 * cell] = state_.owner[cell] == player + 1 ? 1 : 0;
      seen[2 * cell + 1] = state_.owner[cell] == 2 - player ? 1 : 0;
    }
    for (int move = 0; move < board_.moves(); ++move)
      observation.action_mask()[move] = state_.owner[move] == 0 ? 1 : 0;
  }

  Picture render() const override {
    using enum Drawing::Ink;
    Drawing drawing(420, 420 * board_.rows / board_.columns,
                    {board_.columns / 2.0, board_.rows / 2.0}, board_.columns);
    std::string text;
    for (int cell = 0; cell < board_.cells(); ++cell) {
      const int row = cell / board_.columns, column = cell % board_.columns;
      const std::int8_t owner = state_.owner[cell];
      drawing.disc({column + 0.5, board_.rows - row - 0.5}, 0.42,
                   std::array{faint, blue, orange}[owner]);
      text += owner > 0            ? "XO"[owner - 1]
              : board_.stones_fall ? '.'
                                   : static_cast<char>('0' + cell);
      text += column + 1 < board_.columns ? ' ' : '\n';
    }
    Picture picture = drawing.shown_for(0.5);
    picture.text = text + (board_.stones_fall ? "0 1 2 3 4 5 6\n" : "");
    return picture;
  }

 private:
  int mover() const { return state_.stones % 2; }

  bool is_owned(int row, int column, int owner) const {
    return row >= 0 && row < board_.rows && column >= 0 && column < board_.columns &&
           state_.owner[row * board_.columns + column] == owner;
  }

  /// Says whether the stone completes a line.
  bool place(int move) {
    int row = move / board_.columns;
    const int column = move % board_.columns, owner = mover() + 1;
    if (!is_owned(row, column, 0))
      throw Error("the move " + std::to_string(move) + " is not allowed");
    while (board_.stones_fall && is_owned(row + 1, column, 0)) ++row;
    state_.owner[row * board_.columns + column] = static_cast<std::int8_t>(owner);
    ++state_.stones;
    for (const auto& [down, right] : {std::pair{0, 1}, {1, 0}, {1, 1}, {1, -1}}) {
      int length = 1;
      for (const int way : {-1, 1}) {
        for (int far = way; is_owned(row + far * down, column + far * right, owner); far += way)
          ++length;
      }
      if (length >= board_.line) return true;
    }
    return false;
  }

  Board board_;
  int random_moves_;
};

void add_board(Registry& registry, const std::string& id, const std::string& summary, Board board) {
  registry.add_env(id, summary, [board](const Options& options) {
    const auto random_moves =
        static_cast<int>(options.integer("random_moves", 0, {0, std::floor(board.cells() / 2.0)},
                                         "a game opens with up to this many random moves"));
    return game_env(InARow::spec(board),
                    [=] { return std::make_unique<InARow>(board, random_moves); });
  });
}

}  // namespace

void add_in_a_row(Registry& registry) {
  add_board(registry, "TicTacToe-v0", "two players, three in a line; 1 for a win, -1 for a loss",
            {3, 3, 3, false});
  add_board(registry, "ConnectFour-v0", "two players, four in a line; 1 for a win, -1 for a loss",
            {6, 7, 4, true});
}

}  // namespace troupe

#pragma once

#include <deque>

#include "chooser.h"
#include "delivery.h"

namespace troupe {

/// Turns the players of one policy into ordinary rollouts. Each stream has one player's own steps,
/// episode after episode. A step is open from its action until the player's next turn or its
/// ending, and takes every reward between. Whenever a stream has `rollout_steps` closed steps, they
/// become a column, and the oldest columns fill a rollout. So no row is padding, and no step is
/// lost.
class Streams {
 public:
  /// The chooser must outlive it.
  Streams(const Chooser& chooser, int count);

  // These are as in `GameLoop`.
  void on_turn(const Seat& seat);
  void on_action(const Seat& seat);
  void on_ending(const Seat& seat, bool terminated);
  void on_loss(const Seat& seat);

  /// How many rollouts the finished columns would fill.
  std::size_t rollouts() const { return columns_.size() / streams_.size(); }
  /// Fills a rollout, and measures it for normalisation.
  void take(Rollout& rollout, std::vector<Moments>& moments);

  void save(ByteWriter& writer) const;
  void load(ByteReader& reader);

 private:
  struct Step {
    float log_prob = 0, reward = 0, terminated = 0, truncated = 0;
    double discounted_return = 0;
  };
  struct Segment {
    std::int32_t stream = 0;
    std::vector<Step> steps;  ///< The closed ones.
    /// A row for each of those, and one more for an open step or a turn that has come.
    std::vector<std::byte> seen, actions;
    std::vector<std::byte> finals;  ///< A row for each step that was cut short.
    float open_log_prob = 0;
    double discounted_return = 0;
  };

  bool is_open(const Segment& stream) const {
    return stream.actions.size() > stream.steps.size() * action_bytes_;
  }
  void close(Segment& stream, const Seat& seat, const Outcome& ending);
  void finish_column(Segment& stream, std::span<const std::byte> next);
  void copy_column(const Segment& from, std::int64_t column, Rollout& rollout);

  const Chooser* chooser_;
  std::size_t steps_, row_bytes_, action_bytes_;
  std::vector<Segment> streams_;
  std::deque<Segment> columns_;
  HostTensor returns_;
};

}  // namespace troupe

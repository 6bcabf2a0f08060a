#pragma once

#include <map>

#include "acting_plan.h"

namespace troupe {

/// One player of one game.
struct Seat {
  /// What lasts from one step to the next, beside `seen`.
  struct State {
    std::int32_t chooser = 0;  ///< Who chooses its actions in this game.
    std::int32_t stream = -1;  ///< Where its steps are kept for learning, if they are.
    std::int32_t counts = 0;   ///< Whether its return is part of the run's score.
    std::int32_t acts = 0, is_in_play = 0, is_present = 0;
    double owed = 0;  ///< Its rewards since it last acted.
    double total_reward = 0;
  };

  int env = 0, player = 0;
  State state;
  /// One row of each column that its chooser's model sees, end to end.
  std::vector<std::byte> seen;
  std::vector<std::byte> action;  ///< As the agent chose it, and then the outputs that are kept.
  float log_prob = 0;
  float* move = nullptr;  ///< Its action in the game's own units, within the joint action.
};

/// Chooses the actions of seats whose turn it is.
class Chooser {
 public:
  explicit Chooser(Model model);
  virtual ~Chooser() = default;

  const Model& model() const { return model_; }
  /// Where a column begins in `Seat::seen`. The entry after the last is the row's size.
  std::size_t offset_of(std::size_t column) const { return offsets_[column]; }
  /// The seat's mask, which is empty if the player has none.
  std::span<std::uint8_t> mask_of(Seat& seat) const;

  /// Sets each seat's `move`. A network also sets `action` and `log_prob`, and advances its memory.
  virtual void choose(std::span<Seat* const> seats, std::uint64_t random_key) = 0;

 protected:
  Model model_;

 private:
  std::vector<std::size_t> offsets_;
};

/// Takes any allowed action with equal chance.
class RandomChooser final : public Chooser {
 public:
  using Chooser::Chooser;
  void choose(std::span<Seat* const> seats, std::uint64_t random_key) override;
};

/// A local network. The number of seats varies from step to step, so it has plans of several sizes.
class NetworkChooser final : public Chooser {
 public:
  NetworkChooser(Model model, std::shared_ptr<Device> device, ActingMode mode);

  VariableStore& store() { return store_; }
  /// Acts with a snapshot from now on. It is copied only when it is first needed.
  void follow(SnapshotPtr snapshot) { wanted_ = std::move(snapshot); }
  void load_now();
  /// Acts with the graph of another variant from now on.
  void take_role(const Role& role);

  void choose(std::span<Seat* const> seats, std::uint64_t random_key) override;

 private:
  struct Sized {
    Sized(const Model& model, VariableStore& store, std::int64_t rows, ActingMode mode)
        : plan(model, store, rows, mode), seen(make_table(model.seen, rows)) {}

    ActingPlan plan;
    Table seen;
  };

  std::shared_ptr<Device> device_;
  VariableStore store_;
  ActingMode mode_;
  std::map<std::int64_t, Sized> plans_;
  SnapshotPtr wanted_;
  std::int64_t version_ = -1;
  std::optional<std::int64_t> steps_;  ///< Of the snapshot in the store.
};

}  // namespace troupe

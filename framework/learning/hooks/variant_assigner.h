#pragma once

#include <map>
#include "learner_hook.h"
#include "troupe/director.h"

namespace troupe {

/// Connects an agent's director to the learner: it gives each credit its variant, and passes the
/// returns of episodes back.
class VariantAssigner final : public LearnerHook {
 public:
  explicit VariantAssigner(LearnerState& state);

  /// Wraps the updater so that each delivery makes its own update, with the graphs of its variant.
  UpdaterFactory wrap(UpdaterFactory make) override;
  void assign(Delivery& delivery) override;
  void count(const Delivery& delivery) override;
  /// When a task has ended, this resets the variables that the director does not keep.
  bool between_rounds() override;
  void on_actor_left(int actor) override;
  void report(Progress& progress) const override;
  void save(NamedTensors& checkpoint) const override;
  void load(NamedTensors& checkpoint) override;

  std::string picture() const { return director_->picture(); }

 private:
  /// An actor's variant, and how many steps each of its environments has played in it.
  struct Assignment {
    Variant variant;
    std::int64_t steps = 0;
  };

  std::int64_t task() const { return std::ssize(finished_); }

  LearnerState& state_;
  std::unique_ptr<Director> director_;
  std::vector<Variant> finished_;  ///< The best variant of each task that has ended.
  std::map<int, Assignment> assignments_;
};

}  // namespace troupe

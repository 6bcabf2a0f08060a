// Stochastic weight averaging (Izmailov et al. 2018): the plain mean of the weights that training
// passes through. It only reads them, so training is the same with it and without.
#pragma once

#include <deque>
#include <optional>

#include "troupe/options.h"
#include "variable_store.h"

namespace troupe {

class WeightAverage {
 public:
  static constexpr const char* kSlot = "swa";
  static constexpr const char* kCount = "swa/count";

  /// The config's "swa" section.
  struct Settings {
    static std::optional<Settings> read(const Options& options);

    std::int64_t start_step;
    std::int64_t every_updates;
  };

  /// Gives every trainable variable its slot.
  static void add_slots(Layout& layout);
  /// Puts a checkpoint's averages in the place of its weights. False if it has none.
  static bool take_over(NamedTensors& checkpoint);

  /// `layout` is the store's, with the slots. The store must outlive this.
  WeightAverage(const Settings& settings, const OpRegistry& ops, const Layout& layout,
                VariableStore& store);

  /// A round that is begun and never ended does not count; the store rolls its slots back.
  void begin_round(std::int64_t updates_so_far);
  /// Queues a sample for the average after these updates, if one is due.
  void after_updates(std::int64_t updates, std::int64_t steps);
  void end_round() { count_ += std::ssize(shares_); }
  /// Between rounds, forgets all samples.
  void restart();

  void save(NamedTensors& checkpoint) const;
  /// Call it before the store imports its slots. If the checkpoint has no average, or if `steps`
  /// lie before the start, it gives the checkpoint an empty one. Throws `Error` for a bad count.
  void load(NamedTensors& checkpoint, std::int64_t steps);

 private:
  Settings settings_;
  VariableStore* store_;
  Plan plan_;
  std::int64_t count_ = 0, updates_ = 0;
  std::deque<float> shares_;  ///< Each sample's share of the mean. The device reads them later.
};

}  // namespace troupe

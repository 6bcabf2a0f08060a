#pragma once

#include <memory>

#include "acting_plan.h"
#include "env_runner.h"
#include "play_loop.h"

namespace troupe {

/// A local network playing a batch of environments. Training and evaluation both step through it.
class EnvLoop final : public PlayLoop {
 public:
  /// The model must outlive the loop.
  EnvLoop(const Model& model, std::unique_ptr<Device> device, const EnvGroup& group,
          ActingMode mode);

  /// Acts with the graph of another variant from now on. Call `sync` afterwards.
  void change_plan(const Model& model);
  /// Copies a snapshot into the local network, unless it is there already.
  void sync(const Snapshot& snapshot);
  /// Optional: starts to choose the actions of the next `step`, which a GPU does meanwhile.
  void begin_acting();
  bool start_episodes() override;
  /// `seen` then holds final observations where episodes ended.
  bool step() override;
  /// An estimate of the policy's time since the last call. Reading the clock costs as much as a
  /// small environment's step, so only some steps are timed.
  double take_acting_seconds() { return std::exchange(acting_seconds_, 0); }

  const Table& seen() const { return seen_; }
  const ActingPlan& plan() const { return *plan_; }
  EnvRunner& envs() override { return envs_; }
  const Table* seen_by_all() const override { return &seen_; }
  VariableStore& store() override { return store_; }

  void save(ByteWriter& writer);
  /// Returns false if the episodes in progress were not saved.
  bool load(ByteReader& reader);

 private:
  template <class Work>
  void time_acting(Work work);

  std::unique_ptr<Device> device_;
  VariableStore store_;
  ActingMode mode_;
  std::unique_ptr<ActingPlan> plan_;
  Table seen_;
  EnvRunner envs_;
  Random keys_;
  std::int64_t steps_ = 0;
  bool is_acting_ = false;
  double acting_seconds_ = 0;
  std::int64_t version_ = -1;
};

}  // namespace troupe

#pragma once

#include <mutex>

#include "delivery.h"
#include "model.h"

namespace troupe {

/// One actor's resident environments, and their last rollout, in the memory of a device.
class ResidentEnvs {
 public:
  /// Starts an episode in each. Throws `Error` if the environment has no kernel for the device.
  ResidentEnvs(const Model& model, Device& device, const EnvGroup& group);
  ResidentEnvs(const ResidentEnvs&) = delete;
  ResidentEnvs& operator=(const ResidentEnvs&) = delete;

  const DeviceRollout& rollout() const { return rollout_; }
  /// Where a column of what the agent sees lies before a step. The recurrent states have one place.
  std::byte* seen_at(std::size_t column, std::int64_t step) const;
  /// Applies the actions, which are in the environment's units, as that step of the rollout.
  Launch launch_of_step(std::int64_t step, void* actions);
  /// The random keys of acting. They are saved with the environments.
  Random& keys() { return keys_; }

  // The steps of a rollout are run between these two, which only give the device work.
  void begin_rollout();
  void end_rollout();
  /// Waits for the rollout, and fills in its episodes. Throws `Error` for a value that is not
  /// sound.
  void report(ActorReport& report);

  /// Saves the state from after the last rollout, or else from before it.
  void save(ByteWriter& writer, bool after_rollout);
  /// Returns false, with nothing changed, if that state has other sizes.
  bool load(ByteReader& reader);

 private:
  /// Memory that lasts from one rollout to the next.
  struct Carried {
    std::byte *now, *before;
    std::size_t bytes;
  };

  std::byte* allocate(std::size_t bytes);
  std::byte* carry(std::size_t bytes);
  std::size_t bytes_of(std::size_t column) const {
    return seen_[column].row.bytes() * group_.count;
  }
  void lay_out_rollout(const Model& model);
  void describe_step(const Model& model);
  detail::ResidentStep::Seen seen_in(const DeviceRollout::Addresses& columns) const;
  detail::ResidentStep step_into(std::int64_t next) const;
  Launch launch_of(const detail::ResidentStep& step);
  void require_no_fault();

  Device* device_;
  EnvGroup group_;
  std::string id_;
  std::shared_ptr<const detail::ResidentKernels> kernels_;
  Columns seen_;
  std::size_t first_column_;
  bool is_continuous_;
  Random keys_, keys_before_;

  std::vector<DeviceMemory> memory_;
  std::vector<Carried> carried_;
  DeviceRollout rollout_;
  detail::ResidentStep common_{};  ///< What all steps share.

  std::vector<detail::ResidentTally> tallies_;
  std::vector<double> records_;
  std::mutex mutex_;
  std::optional<std::string> thrown_;  ///< By the environment's own code, on the CPU.
};

}  // namespace troupe

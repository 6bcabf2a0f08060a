#include "region_kernel.h"

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/thread_team.h"

namespace troupe {
namespace {

class RegionKernel {
 public:
  RegionKernel(std::span<const Instruction> instructions, const Device& device)
      : region_(*instructions.front().region),
        device_(&device),
        tiles_((region_.rows + region_.tile_rows - 1) / region_.tile_rows) {
    std::size_t most_inputs = 0;
    for (const Instruction& instruction : instructions) {
      add_step(instruction);
      most_inputs = std::max(most_inputs, instruction.inputs.size());
    }
    addend_ = align_up(region_.row_bytes * region_.tile_rows);
    scratch_ = addend_ + align_up(largest_sum_);
    pointers_ = scratch_ + align_up(largest_scratch_);
    workspace_bytes_ = pointers_ + align_up(most_inputs * sizeof(void*));
  }

  /// A workspace for each shard, then the sums of every shard but the first.
  std::size_t scratch_bytes() const {
    return region_.shards * workspace_bytes_ + (region_.shards - 1) * sums_bytes_;
  }

  void run(const Operands& operands) const {
    ThreadTeam::share(
        {region_.shards, [&](int shard, int thread) { run_shard(operands, shard, thread); }});
    constexpr std::size_t kBytesOfPart = 256 << 10;
    const int parts = static_cast<int>(std::clamp<std::size_t>(
        (region_.shards - 1) * sums_bytes_ / kBytesOfPart, 1, region_.shards));
    ThreadTeam::share({parts, [&](int part, int) { add_shards(operands, part, parts); }});
  }

  std::vector<Place> places;  ///< Of its operands.

 private:
  struct Location {
    std::byte* in(const Operands& operands, std::byte* workspace, std::int64_t tile) const {
      return operand >= 0 ? operands.in<std::byte>(operand) + tile * step : workspace + step;
    }

    std::ptrdiff_t operand;  ///< -1 for a value that lies in the workspace's memory.
    std::size_t step;        ///< From tile to tile, or else the offset in the workspace.
  };
  struct Step {
    Kernel tile, last_tile;
    std::vector<Location> inputs;
    Location output;
    Kernel add;  ///< Only for a sum.
    std::size_t sum_offset = 0;
  };

  void add_step(const Instruction& instruction) {
    const Call& call = instruction.call;
    const RowTiling split = row_split(instruction.op->def, call).value();
    const auto bind = [&](std::int64_t rows) {
      Kernel kernel = instruction.op->bind(*device_, split.narrowed(call, rows, region_.rows));
      largest_scratch_ = std::max(largest_scratch_, kernel.scratch_bytes);
      return kernel;
    };
    const auto locate = [&](const Place& place, const TensorType& type, bool cut) -> Location {
      if (place.buffer == Place::kTile) return {-1, place.offset * region_.tile_rows};
      places.push_back(place);
      return {std::ssize(places) - 1, cut ? type.bytes() / region_.rows * region_.tile_rows : 0};
    };
    Step& step =
        steps_.emplace_back(Step{.tile = bind(region_.tile_rows),
                                 .last_tile = bind(region_.rows - (tiles_ - 1) * region_.tile_rows),
                                 .output = locate(instruction.output, call.output, !split.sums)});
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      step.inputs.push_back(locate(instruction.inputs[i], call.inputs[i], split.cut[i]));
    }
    if (!split.sums) return;
    step.add = region_.add->bind(*device_, {{call.output, call.output}, {}, call.output});
    step.sum_offset = std::exchange(sums_bytes_, sums_bytes_ + align_up(call.output.bytes()));
    largest_sum_ = std::max(largest_sum_, call.output.bytes());
  }

  void run_shard(const Operands& operands, int shard, int thread) const {
    std::byte* workspace = static_cast<std::byte*>(operands.scratch) + thread * workspace_bytes_;
    auto* inputs = reinterpret_cast<void**>(workspace + pointers_);
    const std::int64_t first = tiles_ * shard / region_.shards;
    const std::int64_t end = tiles_ * (shard + 1) / region_.shards;
    for (std::int64_t tile = first; tile < end && !device_->is_abandoned(); ++tile) {
      for (const Step& step : steps_) {
        for (std::size_t i = 0; i < step.inputs.size(); ++i)
          inputs[i] = step.inputs[i].in(operands, workspace, tile);
        const Kernel& kernel = tile + 1 < tiles_ ? step.tile : step.last_tile;
        if (!step.add.run) {
          kernel.run({inputs, step.output.in(operands, workspace, tile), workspace + scratch_});
        } else if (tile == first) {
          kernel.run({inputs, sum_of(operands, step, shard), workspace + scratch_});
        } else {
          kernel.run({inputs, workspace + addend_, workspace + scratch_});
          accumulate(step, sum_of(operands, step, shard), workspace + addend_);
        }
      }
    }
  }

  /// Completes the sums that begin in this part of their memory.
  void add_shards(const Operands& operands, int part, int parts) const {
    for (const Step& step : steps_) {
      if (!step.add.run || std::cmp_not_equal(step.sum_offset * parts / sums_bytes_, part))
        continue;
      for (int shard = 1; shard < region_.shards; ++shard)
        accumulate(step, sum_of(operands, step, 0), sum_of(operands, step, shard));
    }
  }

  std::byte* sum_of(const Operands& operands, const Step& step, int shard) const {
    if (shard == 0) return operands.in<std::byte>(step.output.operand);
    return static_cast<std::byte*>(operands.scratch) + region_.shards * workspace_bytes_ +
           (shard - 1) * sums_bytes_ + step.sum_offset;
  }

  /// Our element-wise kernels allow their result to be an input.
  static void accumulate(const Step& step, std::byte* total, std::byte* addend) {
    const std::array<void*, 2> inputs{total, addend};
    step.add.run({inputs.data(), total});
  }

  Region region_;
  const Device* device_;
  std::int64_t tiles_;
  std::vector<Step> steps_;
  std::size_t largest_sum_ = 0, largest_scratch_ = 0, sums_bytes_ = 0;
  /// A workspace holds a tile's values, and then these.
  std::size_t addend_ = 0, scratch_ = 0, pointers_ = 0, workspace_bytes_ = 0;
};

}  // namespace

Launch launch_of_region(std::span<const Instruction> instructions, const Device& device,
                        const Addresses& address) {
  const auto kernel = std::make_shared<RegionKernel>(instructions, device);
  Launch launch{
      {[kernel](const Operands& operands) { kernel->run(operands); }, kernel->scratch_bytes()}};
  for (const Place& place : kernel->places) launch.inputs.push_back(address(place));
  return launch;
}

}  // namespace troupe

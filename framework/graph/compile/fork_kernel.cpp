#include "fork_kernel.h"

#include "cpu/thread_team.h"

namespace troupe {

Launch launch_of_fork(std::array<std::vector<Launch>, 2> lanes) {
  std::size_t scratch_bytes = 0;
  for (const std::vector<Launch>& lane : lanes) {
    for (const Launch& launch : lane) {
      scratch_bytes = std::max(scratch_bytes, align_up(launch.kernel.scratch_bytes));
    }
  }
  const auto run = [lanes = std::move(lanes), scratch_bytes](const Operands& operands) {
    const auto run_lane = [&lanes, scratch_bytes, start = operands.scratch](int lane, int) {
      void* scratch = static_cast<std::byte*>(start) + lane * scratch_bytes;
      for (const Launch& launch : lanes[lane]) {
        launch.kernel.run({launch.inputs.data(), launch.output, scratch});
      }
    };
    ThreadTeam::share({2, run_lane});
  };
  return {{run, 2 * scratch_bytes}};
}

}  // namespace troupe

#include "job.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules.h"
#include "troupe/error.h"

namespace troupe {

Job::Job(int learners, const std::function<bool()>& is_ending) : learners_(learners) {
  if (learners == 1) return;
  if (ranks_.size < learners) {
    throw ConfigError(
        fmt::format("--learners {0} needs {0} ranks, and there {1}; start it with mpirun -n {0}, "
                    "or srun -n {0}",
                    learners, ranks_.size == 1 ? "is one" : fmt::format("are {}", ranks_.size)));
  }
  if (!std::filesystem::exists(module_path("mpi"))) {
    throw ConfigError(
        "--learners needs the MPI module; build Troupe where MPI's headers are installed, such as "
        "libopenmpi-dev");
  }
  // If another learner gave up and ended, the launcher would kill rank 0 while it saves.
  load_module<StartMpi>("mpi", "troupe_start_mpi")(
      learners, ranks_.rank == 0 ? is_ending : [] { return false; }, &mpi_);
  if (std::ssize(mpi_.hosts) != ranks_.size) {
    throw ConfigError(
        fmt::format("the launcher started {} ranks, but MPI sees {}; with srun, try --mpi=pmix, "
                    "and with mpirun "
                    "take that of the MPI that Troupe was built with",
                    ranks_.size, mpi_.hosts.size()));
  }
  if (learns()) group_ = std::make_shared<LearnerGroup>(mpi_.collectives);
}

std::string Job::host_of_learner() const {
  return learners_ == 1 ? ranks_.first_host : mpi_.hosts.at(learner());
}

int Job::neighbours() const {
  return static_cast<int>(
      std::count(mpi_.hosts.begin(), mpi_.hosts.begin() + ranks_.rank, mpi_.hosts.at(ranks_.rank)));
}

}  // namespace troupe

#include "launcher.h"

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <optional>

namespace troupe {
namespace {

std::optional<int> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  int number = 0;
  if (text == nullptr || std::from_chars(text, text + std::strlen(text), number).ec != std::errc())
    return std::nullopt;
  return number;
}

/// Returns the first host of a Slurm list: "rack1n07" for "rack[1-2]n[07,09],other".
std::string first_of(std::string_view hosts) {
  std::string host;
  for (std::size_t at = 0; at < hosts.size() && hosts[at] != ','; ++at) {
    if (hosts[at] != '[') {
      host += hosts[at];
      continue;
    }
    host += hosts.substr(at + 1, hosts.find_first_of("-,]", at) - at - 1);
    at = std::min(hosts.find(']', at), hosts.size());
  }
  return host;
}

}  // namespace

Ranks Ranks::find() {
  // Open MPI, MPICH and Slurm. Within a Slurm job mpirun knows better, so it comes first.
  for (const auto& [rank_name, size_name] :
       {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    const std::optional<int> rank = number_in(rank_name), size = number_in(size_name);
    if (!rank || !size) continue;
    Ranks ranks{*rank, *size};
    // The step in which Open MPI starts its daemons leaves out the node of rank 0.
    const bool by_open_mpi = std::string_view(rank_name).starts_with("OMPI");
    const char* hosts = by_open_mpi ? nullptr : std::getenv("SLURM_STEP_NODELIST");
    if (hosts == nullptr) hosts = std::getenv("SLURM_JOB_NODELIST");
    if (hosts != nullptr) ranks.first_host = first_of(hosts);
    return ranks;
  }
  return {};
}

}  // namespace troupe

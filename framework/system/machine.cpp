#include "machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>
#include <vector>
#include "files.h"

namespace troupe {
namespace {

/// This process's control groups and all above them, since a limit on any of them holds. In version
/// 1 each controller has a tree of its own.
std::vector<Path> control_groups(const Path& root, const std::string& controller) {
  std::vector<Path> folders;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string number, names, path; std::getline(memberships, number, ':') &&
                                        std::getline(memberships, names, ':') &&
                                        std::getline(memberships, path);) {
    if (!names.empty() && ("," + names + ",").find("," + controller + ",") == std::string::npos) {
      continue;
    }
    folders.push_back(root / "sys/fs/cgroup" / (names.empty() ? "" : controller));
    for (const Path& part : Path(path).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace

// Where there is no limit the files hold "max", which does not read as a number, or -1.

int usable_cores(const Path& root) {
  cpu_set_t allowed;
  double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : static_cast<int>(std::thread::hardware_concurrency());
  for (const Path& group : control_groups(root, "cpu")) {
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
      std::ifstream(group / "cpu.cfs_quota_us") >> quota;
      std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) cores = std::min(cores, std::ceil(quota / period));
  }
  return std::max(static_cast<int>(cores), 1);
}

std::size_t usable_memory_bytes(const Path& root) {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const Path& group : control_groups(root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      std::size_t limit = 0;
      if (std::ifstream(group / file) >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace troupe

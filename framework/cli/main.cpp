#include <cstdio>
#include <cstdlib>

#include "builtin_agents.h"
#include "builtin_envs.h"
#include "cli.h"

int main(int argc, char** argv) {
  const int status = troupe::run_cli(argc, argv, [](troupe::Registry& registry) {
    troupe::add_builtin_agents(registry);
    troupe::add_builtin_envs(registry);
  });
  if (status == 0) return 0;
  // A stuck environment may still be running, and must not see static objects being destroyed.
  std::fflush(nullptr);
  std::_Exit(status);
}

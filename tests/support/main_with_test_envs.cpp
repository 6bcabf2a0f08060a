#include "cli.h"
#include "support/test_envs.h"

// From docs/examples/.
void add_homing(troupe::Registry& registry);
void add_minimal(troupe::Registry& registry);

int main(int argc, char** argv) {
  return troupe::run_cli(argc, argv, [](troupe::Registry& registry) {
    troupe::test::add_everything(registry);
    add_homing(registry);
    add_minimal(registry);
  });
}

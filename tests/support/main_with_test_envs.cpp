#include "cli.h"
#include "support/test_envs.h"

int main(int argc, char** argv) {
  return troupe::run_cli(argc, argv, troupe::test::add_everything);
}

#include <cstdio>
#include <cstdlib>

#include "troupe/run.h"

int main(int argc, char** argv) {
  const int status = troupe::run_command_line(argc, argv);
  if (status == 0) return 0;
  // A stuck environment may still be running, and must not see static objects being destroyed.
  std::fflush(nullptr);
  std::_Exit(status);
}

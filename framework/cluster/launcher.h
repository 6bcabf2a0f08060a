// What srun or mpirun tells each of the processes that it starts.
#pragma once

#include <string>

namespace troupe {

struct Ranks {
  /// Reads the environment variables. A process that was started alone is rank 0 of 1.
  static Ranks find();

  int rank = 0;
  int size = 1;
  std::string first_host = "localhost";  ///< Where rank 0 is, as far as the launcher says.
};

}  // namespace troupe

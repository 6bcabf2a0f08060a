// Reads recorded CartPole steps to their end and prints how many there were; read_records.py times
// it. The arguments are the KEY=VALUE settings of a bc run.
#include <iostream>

#include "support/rig.h"

int main(int argc, char** argv) try {
  using namespace troupe;
  test::Rig rig;
  rig.configure("CartPole-v1", "bc", {argv + 1, argv + argc});
  const Experiment& experiment = *rig.experiment;
  StepPipeline pipeline(experiment.data.value(), experiment.model.env, experiment.stop.epochs,
                        Random(1), {});
  std::vector<std::byte> batch(experiment.update_envs() * pipeline.row_bytes());
  std::size_t steps = 0;
  while (const std::size_t count = pipeline.next(batch)) steps += count;
  std::cout << steps << "\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}

#include "training.h"

#include <caf/actor_system_config.hpp>

#include "cpu/sharing.h"
#include "protocol.h"
#include "scheduler.h"

namespace troupe {
namespace {

struct Runtime {
  Runtime(int threads, bool spins) : system(actors::with_scheduler(config, threads, spins)) {}

  caf::actor_system_config config;
  caf::actor_system system;
};

/// Shutting down would wait for ever on a stuck actor, so its runtime stays until the process ends.
void abandon(std::unique_ptr<Runtime> runtime) {
  static std::mutex mutex;
  static auto* const abandoned = new std::vector<std::unique_ptr<Runtime>>;
  const std::lock_guard lock(mutex);
  abandoned->push_back(std::move(runtime));
}

}  // namespace

RunSummary train(Session session, const TrainingObserver& observer) {
  // More threads than this could never all be busy.
  const Experiment& experiment = *session.experiment;
  auto runtime = std::make_unique<Runtime>(
      std::min(experiment.threads, experiment.actors.count + 1 + SharedWork::kMostParts),
      experiment.model.env.in_process);
  const auto promise = std::make_shared<std::promise<actors::Ending>>();
  std::future<actors::Ending> future = promise->get_future();
  const caf::actor supervisor = actors::spawn_supervisor(
      runtime->system, std::make_shared<Session>(std::move(session)), observer, promise);
  try {
    actors::Ending ending = future.get();
    if (ending.actors_left) abandon(std::move(runtime));
    return std::move(ending.summary);
  } catch (...) {
    abandon(std::move(runtime));
    throw;
  }
}

}  // namespace troupe

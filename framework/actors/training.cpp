#include "training.h"

#include <caf/actor_system_config.hpp>

#include "protocol.h"
#include "scheduler.h"

namespace troupe {
namespace {

actors::Failure describe(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const EnvironmentCrash& crash) {
    return {crash.what(), true};
  } catch (const std::bad_alloc&) {
    return {"out of memory"};
  } catch (const std::exception& error) {
    return {error.what()};
  } catch (...) {
    return {"something was thrown that is not a std::exception"};
  }
}

struct Runtime {
  explicit Runtime(int threads) : system(actors::with_scheduler(config, threads)) {}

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

actors::Member::Member(caf::actor_config& config, RunContextPtr context, caf::actor supervisor)
    : caf::event_based_actor(config),
      context_(std::move(context)),
      supervisor_(std::move(supervisor)) {
  set_exception_handler([this](std::exception_ptr& exception) {
    send(supervisor_, describe(exception));
    return caf::make_error(caf::exit_reason::unhandled_exception);
  });
}

RunSummary train(Session session, const TrainingObserver& observer) {
  // More threads than actors could never all be busy.
  const Experiment& experiment = *session.experiment;
  auto runtime =
      std::make_unique<Runtime>(std::min(experiment.threads, experiment.actors.count + 2));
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

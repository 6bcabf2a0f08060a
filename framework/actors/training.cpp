#include "training.h"

#include "cpu/sharing.h"
#include "protocol.h"
#include "runtime.h"

namespace troupe {

RunSummary train(Session session, const TrainingObserver& observer,
                 std::optional<WorkerListener> listener) {
  const Experiment& experiment = *session.experiment;
  if (session.finished) {
    RunSummary summary{.progress = session.learner->progress(), .stop_reason = *session.finished};
    summary.progress.seconds = session.seconds_before;
    return summary;
  }
  // Without workers, more threads than this could never all be busy.
  const int useful =
      listener ? experiment.threads : experiment.actors.count + 1 + SharedWork::kMostParts;
  auto runtime = std::make_unique<actors::Runtime>(
      std::min(experiment.threads, useful),
      experiment.model.env.in_process && experiment.actors.count > 0, listener.has_value());
  const auto promise = std::make_shared<std::promise<actors::Ending>>();
  std::future<actors::Ending> future = promise->get_future();
  const caf::actor supervisor =
      actors::spawn_supervisor(runtime->system, std::make_shared<Session>(std::move(session)),
                               listener ? &*listener : nullptr, observer, promise);
  future.wait();
  if (listener) listener->transport->stop();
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

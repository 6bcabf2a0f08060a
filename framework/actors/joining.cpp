#include "joining.h"

#include <fmt/core.h>

#include <thread>

#include "worker_session.h"

namespace troupe {
namespace {

using Clock = Stopwatch::Clock;

void rest(int ticks, const TrainingObserver& observer) {
  for (; ticks > 0 && !observer.interrupted(); --ticks) std::this_thread::sleep_for(actors::kTick);
}

void require_patience(const JoinRequest& request, Clock::time_point since,
                      const std::string& reason) {
  if (request.wait_seconds == 0 || Stopwatch::since(since) < request.wait_seconds) return;
  throw Error(fmt::format("no learner answered at {} for {} s: {}", request.learner.text(),
                          request.wait_seconds, reason));
}

/// Dials the learner until it answers. Returns null if it is interrupted.
TunnelPtr reach(Transport& transport, const JoinRequest& request, Clock::time_point since,
                const TrainingObserver& observer) {
  for (int attempt = 1; !observer.interrupted(); ++attempt) {
    try {
      return transport.dial(request.learner, observer.interrupted);
    } catch (const Unreachable& error) {
      require_patience(request, since, error.what());
      if (attempt == 1)
        observer.notice(
            fmt::format("waiting for a learner at {}: {}", request.learner.text(), error.what()));
    }
    rest(std::min(attempt, 20), observer);
  }
  return nullptr;
}

}  // namespace

bool join_run(const JoinRequest& request, const Catalog& catalog,
              const TrainingObserver& observer) {
  constexpr int kMostFailures = 5;
  constexpr double kForgivenSeconds = 60;
  using End = actors::WorkerEnding::Kind;
  Clock::time_point lost = Clock::now(), failed = lost;
  for (int failures = 0;;) {
    Transport transport(Party::worker, request.certificates);
    const TunnelPtr tunnel = reach(transport, request, lost, observer);
    if (!tunnel) return false;
    const auto [kind, reason, played] =
        actors::work_for_learner(transport, *tunnel, request, catalog, observer);
    if (played) lost = Clock::now();
    if (kind == End::over || kind == End::interrupted) return kind == End::over;
    if (kind == End::refused) throw ConfigError(reason);
    if (kind == End::fatal) throw Error(reason);
    if (kind == End::failed) {
      failures = Stopwatch::since(std::exchange(failed, Clock::now())) > kForgivenSeconds
                     ? 1
                     : failures + 1;
      if (failures == kMostFailures) {
        throw Error(fmt::format("this worker failed {} times in a row; the last time: {}", failures,
                                reason));
      }
    }
    observer.notice(kind == End::failed ? "starting anew after a failure: " + reason
                                        : "lost the learner: " + reason);
    if (!played) require_patience(request, lost, reason);
    rest(played ? 4 : 40, observer);
  }
}

}  // namespace troupe

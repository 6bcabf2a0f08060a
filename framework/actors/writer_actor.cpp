#include "protocol.h"

namespace troupe::actors {
namespace {

/// Has a thread of its own, so that a slow disk holds up nobody. It survives a failed write: the
/// checkpoint may still fit where the metrics did not.
class WriterActor final : public SupervisedActor {
 public:
  WriterActor(caf::actor_config& config, RunContextPtr context, caf::actor supervisor,
              std::shared_ptr<RunWriter> folder)
      : SupervisedActor(config, std::move(context), std::move(supervisor)),
        folder_(std::move(folder)) {}

  caf::behavior make_behavior() override {
    return {[this](const Write& write) {
              attempt([&] { write.action(*folder_); });
              send(caf::actor_cast<caf::actor>(current_sender()), Written{write.kind});
            },
            [this](const Status& status) {
              if (!folder_) return;
              folder_->save_status(status.progress.steps,
                                   status_json(status.progress, status.own_seconds, status.actors));
            },
            [this](Flush) { send(supervisor_, Flushed{}); },
            [this](const RunSummary& summary) {
              attempt([&] { folder_->save_summary(summary); });
              quit();
            }};
  }

  void on_exit() override {
    folder_.reset();  // releases the lock
    SupervisedActor::on_exit();
  }

 private:
  void attempt(const std::function<void()>& action) {
    try {
      if (folder_) action();
    } catch (const Error& error) {
      send(supervisor_, Failure{error.what()});
    }
  }

  std::shared_ptr<RunWriter> folder_;  ///< Null on a learner other than rank 0.
};

}  // namespace

caf::actor spawn_writer(caf::actor_system& system, const RunContextPtr& context,
                        const caf::actor& supervisor, std::shared_ptr<RunWriter> folder) {
  return system.spawn<WriterActor, caf::detached>(context, supervisor, std::move(folder));
}

}  // namespace troupe::actors

#include "protocol.h"

namespace troupe::actors {
namespace {

/// Has a thread of its own, so that a slow disk holds up nobody. It outlives a failed write: the
/// checkpoint may still fit where the metrics did not.
class WriterActor final : public Member {
 public:
  WriterActor(caf::actor_config& config, RunContextPtr context, caf::actor supervisor,
              std::shared_ptr<RunWriter> folder)
      : Member(config, std::move(context), std::move(supervisor)), folder_(std::move(folder)) {}

  caf::behavior make_behavior() override {
    return {
        [this](const Log& log) { attempt([&] { folder_->log(metrics_line(log.progress)); }); },
        [this](const Status& status) {
          attempt([&] {
            folder_->save_status(status_json(status.progress, status.own_seconds, status.actors));
          });
        },
        [this](const Save& save) {
          attempt([&] { folder_->save_last(*save.checkpoint); });
          send(caf::actor_cast<caf::actor>(current_sender()), Saved{});
        },
        [this](const SaveEvaluation& save) {
          attempt([&] { folder_->save_evaluation(*save.checkpoint, save.episodes); });
          send(save.learner, Scored{});
        },
        [this](Flush) { send(supervisor_, Flushed{}); },
        [this](const RunSummary& summary) {
          attempt([&] { folder_->save_summary(summary_json(summary)); });
          quit();
        }};
  }

  void on_exit() override {
    folder_.reset();  // releases the lock
    Member::on_exit();
  }

 private:
  template <class Write>
  void attempt(Write write) {
    try {
      write();
    } catch (const Error& error) {
      send(supervisor_, Failure{error.what()});
    }
  }

  std::shared_ptr<RunWriter> folder_;
};

}  // namespace

caf::actor spawn_writer(caf::actor_system& system, const RunContextPtr& context,
                        const caf::actor& supervisor, std::shared_ptr<RunWriter> folder) {
  return system.spawn<WriterActor, caf::detached>(context, supervisor, std::move(folder));
}

}  // namespace troupe::actors

#include "protocol.h"

namespace troupe::actors {
namespace {

class LearnerActor final : public SupervisedActor, private LearnerLoop::Outbox {
 public:
  LearnerActor(caf::actor_config& config, RunContextPtr context, caf::actor supervisor,
               caf::actor writer, std::shared_ptr<Learner> learner)
      : SupervisedActor(config, std::move(context), std::move(supervisor)),
        writer_(std::move(writer)),
        learner_(std::move(learner)),
        loop_(*context_->experiment, *learner_, *this, context_->clock, context_->halt) {}

  caf::behavior make_behavior() override {
    set_down_handler([this](const caf::down_msg& down) { dismiss(down.source); });
    return {[this](const Experience& experience) { loop_.deliver(experience.delivery); },
            [this](const Begin& begin) {
              peers_ = begin;
              loop_.most_unwritten_lines = begin.most_unwritten_lines;
              loop_.start(begin.evaluated_steps, begin.best);
            },
            [this](const WorkerJoined& joined) { admit(joined.info); },
            [this](Continue) { loop_.resume(); },
            [this](const Scored& scored) { loop_.scored(scored.episodes); },
            [this](TimeUp) { loop_.stop("seconds"); },
            [this](Written written) { loop_.written(written.kind); },
            [this](Finish) {
              send(supervisor_, Finished{loop_.finish()});
              quit();
            }};
  }

  void on_exit() override {
    peers_ = {};
    writer_ = nullptr;
    SupervisedActor::on_exit();
  }

 private:
  void admit(const WorkerInfo& info) {
    const auto link = caf::actor_cast<caf::actor>(current_sender());
    try {
      loop_.admit(info, [&](const WorkerIds& ids) {
        workers_[link.address()] = ids.worker;
        monitor(link);
        peers_.agents.resize(std::max<std::size_t>(peers_.agents.size(), ids.actors.back() + 1));
        for (const int actor : ids.actors) peers_.agents[actor] = link;
        send(link, ids);
      });
    } catch (const Error& error) {
      send(link, Dismiss{Packet::Kind::refused, error.what()});
    }
  }

  /// Removes the worker of a link that has ended. All that the link sent has arrived by now.
  void dismiss(const caf::actor_addr& link) { loop_.dismiss(workers_.extract(link).mapped()); }

  void grant(const Credit& credit) override { send(peers_.agents[credit.delivery->actor], credit); }
  void yield() override { send(this, Continue{}); }
  void write(Writing kind, std::function<void(RunWriter&)> action) override {
    send(writer_, Write{kind, std::move(action)});
  }
  void tell(const std::string& notice) override { send(supervisor_, ShowNotice{notice}); }
  void evaluate(CheckpointPtr checkpoint) override {
    send(peers_.evaluator, std::move(checkpoint));
  }
  void show(const Progress& progress) override { send(supervisor_, progress); }
  void done(const std::string& stop_reason) override { send(supervisor_, Done{stop_reason}); }

  void fail(const std::string& message) override { send(supervisor_, Failure{message}); }

  caf::actor writer_;
  Begin peers_;
  std::map<caf::actor_addr, std::int64_t> workers_;
  std::shared_ptr<Learner> learner_;
  LearnerLoop loop_;
};

}  // namespace

caf::actor spawn_learner(caf::actor_system& system, const RunContextPtr& context,
                         const caf::actor& supervisor, const caf::actor& writer,
                         std::shared_ptr<Learner> learner) {
  return system.spawn<LearnerActor>(context, supervisor, writer, std::move(learner));
}

}  // namespace troupe::actors

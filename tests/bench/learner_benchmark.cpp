// Answers each line of input with one measurement, so that a script can take turns with a peer. A
// line is the seconds to measure for, then the KEY=VALUE settings of an A3C run on the paddle game,
// with its device. The answer is the learner's samples a second, and its parameter count.
#include <chrono>
#include <iostream>
#include <iterator>
#include <sstream>
#include <thread>

#include "cpu/job_queue.h"
#include "device_check.h"
#include "support/rig.h"
#include "support/tally.h"

namespace troupe::test {
namespace {

/// The idle threads of a run, which help the calling one.
class Helpers {
 public:
  explicit Helpers(int count) {
    ThreadTeam::add_this_thread(&queue_.team);
    for (int i = 0; i < count; ++i) threads_.emplace_back([this] { queue_.pop(); });
  }
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;
  ~Helpers() {
    ThreadTeam::add_this_thread(nullptr);
    queue_.close();
  }

 private:
  JobQueue<void> queue_{true};
  std::vector<std::jthread> threads_;
};

/// The learner's own loop, fed by actors that take no time.
class FedLearner {
 public:
  explicit FedLearner(const Settings& settings) {
    rig_.configure("PaddleDuel-v0", "a3c", settings);
    rig_.start({}, open_device(rig_.experiment->device, rig_.experiment->cuda));
    loop_.emplace(*rig_.experiment, *rig_.learner, tally_, clock_, halt_);
    loop_->start(0);
  }

  std::int64_t parameters() const { return rig_.experiment->model.layout.parameters(); }

  double samples_per_second(double seconds) {
    const Helpers helpers(rig_.experiment->device == "cpu" ? rig_.experiment->threads - 1 : 0);
    for (int warming = 0; warming < 6; ++warming) round();
    const std::int64_t steps = rig_.learner->steps();
    const auto start = Stopwatch::Clock::now();
    while (Stopwatch::since(start) < seconds) round();
    const double rate =
        static_cast<double>(rig_.learner->steps() - steps) / Stopwatch::since(start);
    while (rig_.learner->in_round()) loop_->resume();  // leaves the GPU idle for the peer
    return rate;
  }

 private:
  void round() {
    const Experiment& experiment = *rig_.experiment;
    for (const std::int64_t before = rig_.learner->steps(); rig_.learner->steps() == before;) {
      if (tally_.credits.empty()) {
        tally_.write_all(*loop_);
        loop_->resume();
        continue;
      }
      const Credit credit = tally_.credits.front();
      tally_.credits.pop_front();
      Rollout& rollout = credit.delivery->rollout();
      if (rollout.steps == 0) {
        rollout = synthetic_rollout(experiment.model, experiment.actors.envs_each, Random(1));
        rollout.clear_finals();  // the peer has no time limits
        rollout.acted[Rollout::kTruncated].as<float>()[0] = 0;
      }
      credit.delivery->version = credit.snapshot->version;
      loop_->deliver(credit.delivery);
    }
  }

  Rig rig_;
  Tally tally_;
  RunClock clock_{0};
  std::atomic<bool> halt_{false};
  std::optional<LearnerLoop> loop_;
};

}  // namespace
}  // namespace troupe::test

int main() try {
  using namespace troupe::test;
  std::map<Settings, FedLearner> learners;  // the two that take turns
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    double seconds = 0;
    words >> seconds;
    const Settings settings(std::istream_iterator<std::string>(words), {});
    if (!learners.contains(settings) && learners.size() == 2) learners.clear();
    FedLearner& learner = learners.try_emplace(settings, settings).first->second;
    std::cout << learner.samples_per_second(seconds) << " " << learner.parameters() << std::endl;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}

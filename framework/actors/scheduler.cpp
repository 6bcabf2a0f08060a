#include "scheduler.h"

#include <caf/actor_system_config.hpp>
#include <caf/detail/thread_safe_actor_clock.hpp>
#include <caf/execution_unit.hpp>
#include <caf/resumable.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <thread>

#include "cpu/job_queue.h"

namespace troupe::actors {
namespace {

using Jobs = JobQueue<caf::resumable>;

class Worker final : public caf::execution_unit {
 public:
  Worker(caf::actor_system& system, Jobs& queue) : execution_unit(&system), queue_(&queue) {}

  void exec_later(caf::resumable* job) override { queue_->push(job); }

  void run() {
    ThreadTeam::add_this_thread(&queue_->team);
    while (caf::resumable* job = queue_->pop()) {
      // One message at a time, so that a busy actor cannot starve the others.
      if (job->resume(this, 1) == caf::resumable::resume_later) {
        queue_->push(job);
      } else {
        intrusive_ptr_release(job);
      }
    }
  }

 private:
  Jobs* queue_;
};

class Scheduler final : public caf::scheduler::abstract_coordinator {
 public:
  Scheduler(caf::actor_system& system, int threads, bool spins)
      : abstract_coordinator(system), budget_(threads), queue_(spins) {}

  void start() override {
    for (int i = 0; i < budget_; ++i) add_thread();
    timer_ = std::thread([this] { clock_.run_dispatch_loop(); });
    abstract_coordinator::start();
  }

  void stop() override {
    stop_actors();
    queue_.close();
    for (std::thread& thread : threads_) thread.join();
    clock_.cancel_dispatch_loop();
    timer_.join();
  }

  void enqueue(caf::resumable* job) override { queue_.push(job); }
  caf::actor_clock& clock() noexcept override { return clock_; }
  void add_thread() {
    threads_.emplace_back([this] { Worker(system(), queue_).run(); });
  }

 private:
  int budget_;
  Jobs queue_;
  std::vector<std::thread> threads_;
  caf::detail::thread_safe_actor_clock clock_;
  std::thread timer_;
};

}  // namespace

caf::actor_system_config& with_scheduler(caf::actor_system_config& config, int threads,
                                         bool spins) {
  config.module_factories.emplace_back(
      [=](caf::actor_system& system) { return new Scheduler(system, threads, spins); });
  return config;
}

void add_scheduler_thread(caf::actor_system& system) {
  static_cast<Scheduler&>(system.scheduler()).add_thread();
}

}  // namespace troupe::actors

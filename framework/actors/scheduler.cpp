#include "scheduler.h"

#include <caf/actor_system_config.hpp>
#include <caf/detail/thread_safe_actor_clock.hpp>
#include <caf/execution_unit.hpp>
#include <caf/resumable.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace troupe::actors {
namespace {

class JobQueue {
 public:
  explicit JobQueue(bool spins) : spins_(spins) {}

  void push(caf::resumable* job) {
    bool wake = false;
    {
      const std::lock_guard lock(mutex_);
      jobs_.push_back(job);
      wake = ++size_ > spinning_ && parked_ > 0;
    }
    if (wake) wakeup_.notify_one();
  }

  /// Waits for a job. Gives null once the queue is closed and empty.
  caf::resumable* pop() {
    std::unique_lock lock(mutex_);
    while (jobs_.empty() && !closed_) {
      ++spinning_;
      lock.unlock();
      const bool sighted = spins_ && spin();
      // The mutex is held for nanoseconds; sleeping on it would cost microseconds.
      while (!lock.try_lock()) std::this_thread::yield();
      --spinning_;
      if (sighted) continue;
      ++parked_;
      wakeup_.wait(lock, [&] { return !jobs_.empty() || closed_; });
      --parked_;
    }
    if (jobs_.empty()) return nullptr;
    caf::resumable* job = jobs_.front();
    jobs_.pop_front();
    --size_;
    return job;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    wakeup_.notify_all();
  }

 private:
  /// Yielding lets a thread with work have the core if the machine is oversubscribed.
  bool spin() const {
    constexpr std::chrono::microseconds kPatience{300};
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (size_.load(std::memory_order_relaxed) == 0) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      std::this_thread::yield();
    }
    return true;
  }

  bool spins_;
  std::mutex mutex_;
  std::condition_variable wakeup_;
  std::deque<caf::resumable*> jobs_;
  std::atomic<int> size_{0};
  int spinning_ = 0;
  int parked_ = 0;
  bool closed_ = false;
};

class Worker final : public caf::execution_unit {
 public:
  Worker(caf::actor_system& system, JobQueue& queue) : execution_unit(&system), queue_(&queue) {}

  void exec_later(caf::resumable* job) override { queue_->push(job); }

  void run() {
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
  JobQueue* queue_;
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
  JobQueue queue_;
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

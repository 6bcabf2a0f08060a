#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

namespace troupe {

/// Passes on the news that an environment may have answered, from whichever thread has it.
class Waker {
 public:
  /// `on_wake` is never called once the waker is gone. If it is empty, the owner uses `wait`.
  explicit Waker(std::function<void()> on_wake) : state_(std::make_shared<State>()) {
    state_->on_wake = std::move(on_wake);
    wake_ = [state = state_] {
      std::unique_lock lock(state->mutex);
      if (state->on_wake) return state->on_wake();
      state->woken = true;
      lock.unlock();
      state->condition.notify_one();
    };
  }
  Waker(const Waker&) = delete;
  Waker& operator=(const Waker&) = delete;
  ~Waker() {
    const std::lock_guard lock(state_->mutex);
    state_->on_wake = nullptr;
  }

  const std::function<void()>& wake() const { return wake_; }

  /// Returns true after a wake, and false after a tenth of a second, so that the caller can look
  /// out for signals. With `on_wake` it returns false at once.
  bool wait() {
    if (state_->on_wake) return false;
    std::unique_lock lock(state_->mutex);
    state_->condition.wait_for(lock, std::chrono::milliseconds(100), [&] { return state_->woken; });
    return std::exchange(state_->woken, false);
  }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable condition;
    std::function<void()> on_wake;
    bool woken = false;
  };

  std::shared_ptr<State> state_;
  std::function<void()> wake_;
};

}  // namespace troupe

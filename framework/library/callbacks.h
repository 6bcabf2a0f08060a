#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>

namespace troupe {

/// Keeps the promises made of a request's callbacks: they run one at a time, none runs after one
/// has thrown, and none after this object is gone, though a stuck thread may still try to call it.
class Callbacks {
 public:
  Callbacks() = default;
  Callbacks(const Callbacks&) = delete;
  Callbacks& operator=(const Callbacks&) = delete;
  ~Callbacks() {
    const std::lock_guard lock(shared_->mutex);
    shared_->closed = true;
  }

  /// `callback` may be empty, and must outlive this object. The result never throws, and gives
  /// `otherwise` once a callback has thrown.
  template <class Result, class... Arguments, class... Otherwise>
  std::function<Result(Arguments...)> guard(const std::function<Result(Arguments...)>& callback,
                                            Otherwise... otherwise) const {
    return [shared = shared_, &callback, otherwise...](Arguments... arguments) {
      const std::lock_guard lock(shared->mutex);
      try {
        if (!shared->closed && !shared->failure)
          return callback ? callback(arguments...) : Result();
      } catch (...) {
        shared->failure = std::current_exception();
      }
      return Result(otherwise...);
    };
  }

  /// The result throws the exception of a callback, if there has been one.
  std::function<void()> checker() const {
    return [shared = shared_] {
      const std::lock_guard lock(shared->mutex);
      if (shared->failure) std::rethrow_exception(shared->failure);
    };
  }

  /// Runs `work`. The exception of a callback takes the place of its result, or of its exception.
  template <class Work>
  auto around(Work work) const {
    try {
      auto result = work();
      checker()();
      return result;
    } catch (...) {
      checker()();
      throw;
    }
  }

 private:
  struct Shared {
    std::recursive_mutex mutex;
    std::exception_ptr failure;
    bool closed = false;
  };
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace troupe

#pragma once

#include <deque>
#include <list>
#include <map>
#include <mutex>

#include "notice.h"
#include "remote_batch.h"

namespace troupe {

/// The simulators that connect to one address. They queue until a batch needs one. A connection
/// that does not say a fitting hello is turned away, and costs the run nothing.
///
/// Nothing is bound until it is needed, and connections make progress only while someone asks.
class Simulators : public std::enable_shared_from_this<Simulators> {
 public:
  /// Every simulator's hello must match `expected` or, without that, the first hello to arrive.
  Simulators(std::string host, std::string port, Audience audience,
             std::optional<wire::Hello> expected, Notice notice);

  /// Throws `Error` if the address cannot be bound.
  void listen();
  /// Returns the hello that all must match, waiting for the first simulator if need be. Throws
  /// `Error` once `should_stop` is true.
  wire::Hello standard(const std::function<bool()>& should_stop = {});
  /// Makes a batch that the next simulator in the queue will play.
  std::unique_ptr<EnvBatch> make_batch(double timeout_seconds);

 private:
  class Simulator;
  struct Caller {
    std::unique_ptr<Channel> channel;
    Timeout timeout;
  };
  struct Waiters {
    std::mutex mutex;
    std::map<const Wake*, Wake> wakes;
  };

  /// Greets callers, and has `wake` called when there may be more to greet. Hold `mutex_`.
  void attend(const Wake& wake);
  /// Returns false while the caller has yet to speak.
  bool greet(Caller& caller);

  std::string host_, port_;
  Audience audience_;
  Notice notice_;
  std::shared_ptr<Waiters> waiters_ = std::make_shared<Waiters>();
  Wake wake_all_;

  std::recursive_mutex mutex_;
  std::optional<wire::Hello> standard_;
  std::optional<Listener> listener_;
  std::list<Caller> callers_;
  std::deque<std::unique_ptr<Channel>> ready_;
  int refusals_ = 0;
};

}  // namespace troupe

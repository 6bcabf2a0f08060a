#include "simulators.h"

#include <fmt/core.h>

#include "waker.h"

namespace troupe {
namespace {

constexpr double kSecondsToGreet = 10;
constexpr std::size_t kMaxCallers = 64;
constexpr std::size_t kMaxReady = 256;
constexpr int kRefusalsShown = 20;

void tell(Channel& channel, const std::string& reason) {
  channel.send({wire::Kind::failure, wire::Failure{.text = reason}.body()});
}

}  // namespace

class Simulators::Simulator final : public Peer {
 public:
  explicit Simulator(std::shared_ptr<Simulators> queue) : queue_(std::move(queue)) {}

  Channel* channel(const Wake& wake) override {
    if (channel_) return channel_.get();
    const std::lock_guard lock(queue_->mutex_);
    queue_->attend(wake);
    for (; !channel_ && !queue_->ready_.empty(); queue_->ready_.pop_front()) {
      if (queue_->ready_.front()->is_quiet()) channel_ = std::move(queue_->ready_.front());
    }
    return channel_.get();
  }
  std::string name() const override { return "the simulator"; }
  std::string how_it_left() override { return "closed its connection"; }
  void dismiss(const std::string& reason) override { tell(*channel_, reason); }

 private:
  std::shared_ptr<Simulators> queue_;
  std::unique_ptr<Channel> channel_;
};

Simulators::Simulators(std::string host, std::string port, Audience audience,
                       std::optional<wire::Hello> expected, Notice notice)
    : host_(std::move(host)),
      port_(std::move(port)),
      audience_(audience),
      notice_(std::move(notice)),
      wake_all_([waiters = waiters_] {
        const std::lock_guard lock(waiters->mutex);
        for (const auto& waiter : std::exchange(waiters->wakes, {})) waiter.second();
      }),
      standard_(std::move(expected)) {}

void Simulators::listen() {
  const std::lock_guard lock(mutex_);
  if (listener_) return;
  listener_.emplace(host_, port_);
  notice_("waiting for simulators on " + listener_->address());
  if (!listener_->is_loopback() && audience_ != Audience::network)
    notice_("those on other machines will be turned away unless env.open_to is network");
}

wire::Hello Simulators::standard(const std::function<bool()>& should_stop) {
  const std::lock_guard lock(mutex_);
  for (Waker waker(nullptr); !standard_;) {
    if (should_stop && should_stop()) throw Error("stopped before a simulator connected");
    attend(waker.wake());
    if (!standard_) waker.wait();
  }
  return *standard_;
}

std::unique_ptr<EnvBatch> Simulators::make_batch(double timeout_seconds) {
  const wire::Hello hello = standard();
  return remote_batch(std::make_unique<Simulator>(shared_from_this()), hello,
                      wire::Format(hello, false), timeout_seconds);
}

void Simulators::attend(const Wake& wake) {
  listen();
  {
    const std::lock_guard lock(waiters_->mutex);
    waiters_->wakes[&wake] = wake;
  }
  const std::size_t ready = ready_.size();
  callers_.remove_if([&](Caller& caller) { return greet(caller); });
  while (std::unique_ptr<Channel> channel = listener_->accept(wake_all_)) {
    Caller caller{std::move(channel), Timeout(kSecondsToGreet)};
    if (!greet(caller)) callers_.push_back(std::move(caller));
    if (callers_.size() > kMaxCallers) callers_.pop_front();
  }
  if (ready_.size() > ready) wake_all_();  // others may have been waiting for these
}

bool Simulators::greet(Caller& caller) {
  try {
    const auto message = caller.channel->receive(wire::kMaxTextBytes, caller.timeout, wake_all_);
    if (!message) return false;
    const wire::Hello hello = wire::Hello::read(*message);
    if (const auto outsider = caller.channel->outsider(audience_))
      throw Error(fmt::format("it is {}; env.open_to says who may connect", *outsider));
    hello.require_like(standard_.value_or(hello));
    if (ready_.size() == kMaxReady) throw Error("too many are waiting already");
    if (!standard_) standard_ = hello;
    ready_.push_back(std::move(caller.channel));
  } catch (const Error& error) {
    tell(*caller.channel, error.what());
    if (++refusals_ <= kRefusalsShown) {
      notice_(fmt::format("turned a connection away: {}", error.what()));
    }
  }
  return true;
}

}  // namespace troupe

#include "channel.h"

// clang-format off
#include <utility>  // Boost 1.74 needs it first
// clang-format on
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <mutex>
#include <thread>

#include "cpu/spinning.h"

namespace troupe {
namespace {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;

constexpr std::chrono::microseconds kSpin{300};
constexpr int kBlockMilliseconds = 20;

bool is_blocked(int output) {
  pollfd events{output, POLLOUT};
  return poll(&events, 1, 0) == 0;
}

/// The watching thread. It exists while any socket does.
class Reactor {
 public:
  static std::shared_ptr<Reactor> get() {
    static std::mutex mutex;
    static std::weak_ptr<Reactor> current;
    const std::lock_guard lock(mutex);
    std::shared_ptr<Reactor> reactor = current.lock();
    if (!reactor) current = reactor = std::make_shared<Reactor>();
    return reactor;
  }

  ~Reactor() {
    context.stop();
    thread_.join();
  }

  asio::io_context context;

 private:
  asio::executor_work_guard<asio::io_context::executor_type> work_{context.get_executor()};
  std::thread thread_{[this] { context.run(); }};
};

/// Keeps to one pending wait for an event, however often that is asked for.
class Watch {
 public:
  /// `start` begins the wait, with the handler that it is given.
  template <class Start>
  void ensure(const Wake& wake, Start start) {
    if (pending_->exchange(true)) return;
    start([pending = pending_, wake](const ErrorCode& error) {
      if (error == asio::error::operation_aborted) return;
      *pending = false;
      wake();
    });
  }
  /// For when the wait was cancelled, or is for another's wake.
  void forget() { pending_ = std::make_shared<std::atomic<bool>>(); }

 private:
  std::shared_ptr<std::atomic<bool>> pending_ = std::make_shared<std::atomic<bool>>();
};

}  // namespace

struct Channel::Parts {
  /// A failure shows up as the end of the input, after whatever the other side sent last.
  void flush() {
    ErrorCode error;
    while (written < output.size() && !error) {
      written += socket.write_some(asio::buffer(output) + written, error);
    }
    if (error == asio::error::would_block) return;
    output.clear();
    written = 0;
  }

  std::optional<wire::Message> read(std::size_t limit) {
    flush();
    for (;;) {
      if (const auto message = input.next(limit)) return message;
      const std::span<std::byte> room = input.room();
      ErrorCode error;
      input.filled(socket.read_some(asio::buffer(room.data(), room.size()), error));
      if (error == asio::error::would_block) return std::nullopt;
      if (error && error != asio::error::interrupted) throw ChannelClosed();
    }
  }

  /// Being woken takes longer than many a step does, so it keeps looking for a moment after a send,
  /// unless the last answer was slow. It yields meanwhile, in case the peer is on the same core.
  std::optional<wire::Message> read_soon(std::size_t limit) {
    const auto begin = std::chrono::steady_clock::now();
    for (bool spun = false;; spun = true, std::this_thread::yield()) {
      const std::optional<wire::Message> message = read(limit);
      const auto now = std::chrono::steady_clock::now();
      const bool soon = now < sent + kSpin;
      if (message) answers_soon = soon;
      if (!message && soon && answers_soon && crowding.allows_spinning(now)) continue;
      if (spun) crowding.note_spin(begin, now);
      return message;
    }
  }

  /// Gives whether there is something to read or room to write. A negative time has no end.
  bool block(int milliseconds) {
    pollfd events{socket.native_handle(), POLLIN};
    if (!output.empty()) events.events |= POLLOUT;
    return poll(&events, 1, milliseconds) > 0;
  }

  std::chrono::steady_clock::time_point sent;
  bool answers_soon = true, keeps_thread = false;
  Crowding crowding;
  std::shared_ptr<Reactor> reactor = Reactor::get();
  asio::generic::stream_protocol::socket socket{reactor->context};
  asio::steady_timer timer{reactor->context};
  Watch readable, writable, alarm;
  const Wake* woken = nullptr;  ///< Whose wake the pending waits call.
  wire::Splitter input;
  std::vector<std::byte> output;
  std::size_t written = 0;
};

Channel::Channel(int socket) : parts_(std::make_unique<Parts>()) {
  parts_->socket.assign({AF_UNSPEC, 0}, socket);
  parts_->socket.non_blocking(true);
}

Channel::~Channel() = default;

void Channel::send(const wire::Message& message) {
  wire::append(parts_->output, message);
  parts_->flush();
  parts_->sent = std::chrono::steady_clock::now();
}

std::optional<wire::Message> Channel::receive(std::size_t limit, Timeout& timeout,
                                              const Wake& wake) {
  Parts& parts = *parts_;
  if (const auto message = parts.read_soon(limit)) return message;
  if (parts.keeps_thread && parts.block(kBlockMilliseconds)) {
    if (const auto message = parts.read_soon(limit)) return message;
  }
  // An environment process that prints shares our standard error, and so waits while a terminal is
  // stopped.
  if (timeout.seconds_left() <= 0 && is_blocked(STDERR_FILENO)) timeout.start_again();
  const double left = timeout.seconds_left();
  if (left <= 0) throw ChannelTimeout();

  if (std::exchange(parts.woken, &wake) != &wake) {
    for (Watch* watch : {&parts.readable, &parts.writable, &parts.alarm}) watch->forget();
  }
  using Socket = decltype(parts.socket);
  parts.readable.ensure(wake, [&](auto then) { parts.socket.async_wait(Socket::wait_read, then); });
  if (!parts.output.empty()) {
    parts.writable.ensure(wake,
                          [&](auto then) { parts.socket.async_wait(Socket::wait_write, then); });
  }
  if (std::isinf(left)) return std::nullopt;
  const auto deadline = std::chrono::steady_clock::now() +
                        std::chrono::milliseconds(std::lround(1000 * std::min(left, 0.25)) + 1);
  // An alarm for an earlier deadline is left to ring, which saves setting one for every message.
  if (deadline < parts.timer.expiry()) parts.alarm.forget();
  parts.alarm.ensure(wake, [&](auto then) {
    parts.timer.expires_at(deadline);
    parts.timer.async_wait(then);
  });
  return std::nullopt;
}

void Channel::keep_thread() { parts_->keeps_thread = true; }

bool Channel::is_quiet() {
  try {
    return !parts_->read(0);
  } catch (const Error&) {
    return false;
  }
}

std::optional<std::string> Channel::outsider(Audience audience) const {
  return outsider_at(parts_->socket.native_handle(), audience);
}

wire::Message Channel::await(std::size_t limit) {
  for (;;) {
    if (const auto message = parts_->read_soon(limit)) return *message;
    parts_->block(-1);
  }
}

struct Listener::Parts {
  std::shared_ptr<Reactor> reactor = Reactor::get();
  asio::ip::tcp::acceptor acceptor{reactor->context};
  Watch readable;
};

Listener::Listener(const std::string& host, const std::string& port)
    : parts_(std::make_unique<Parts>()) {
  try {
    asio::io_context& context = parts_->reactor->context;
    const auto found = asio::ip::tcp::resolver(context).resolve(host, port);
    // A name such as localhost may stand for both families, and clients most often try IPv4.
    asio::ip::tcp::endpoint endpoint = *found.begin();
    for (const auto& entry : found) {
      if (entry.endpoint().address().is_v4()) endpoint = entry;
    }
    parts_->acceptor = {context, endpoint};
    parts_->acceptor.non_blocking(true);
    fcntl(parts_->acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("cannot listen on {}:{}: {}", host, port, error.code().message()));
  }
}

Listener::~Listener() = default;

std::string Listener::address() const {
  const asio::ip::tcp::endpoint endpoint = parts_->acceptor.local_endpoint();
  const std::string host = endpoint.address().to_string();
  return fmt::format("{}:{}", endpoint.address().is_v6() ? "[" + host + "]" : host,
                     endpoint.port());
}

bool Listener::is_loopback() const {
  return parts_->acceptor.local_endpoint().address().is_loopback();
}

std::unique_ptr<Channel> Listener::accept(const Wake& wake) {
  asio::ip::tcp::acceptor& acceptor = parts_->acceptor;
  ErrorCode error;
  asio::ip::tcp::socket socket = acceptor.accept(error);
  if (!error) {
    socket.set_option(asio::ip::tcp::no_delay(true), error);
    return std::make_unique<Channel>(socket.release());
  }
  if (error == asio::error::no_descriptors) throw Error("cannot accept: " + error.message());
  parts_->readable.ensure(
      wake, [&](auto then) { acceptor.async_wait(asio::ip::tcp::acceptor::wait_read, then); });
  return nullptr;
}

}  // namespace troupe

#include "transport.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>
#include <list>
#include <set>
#include <thread>

#include "connection.h"
#include "text.h"

// clang-format off
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
// clang-format on

namespace troupe {

namespace asio = boost::asio;

namespace {

using Tcp = Connection::Tcp;
using ConnectionPtr = std::shared_ptr<Connection>;

constexpr const char* kShortOfFiles = "too many files are open; raise ulimit -n";

/// A new descriptor is the lowest that is free. The last few are kept for checkpoints and for
/// environments, so that no crowd of peers can make the run fail.
bool is_reserved(int descriptor) {
  constexpr rlim_t kReserve = 32;
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 && descriptor + kReserve >= limit.rlim_cur;
}

void allow_most_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  constexpr rlim_t kEnough = 4 * 4096;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, kEnough));
  setrlimit(RLIMIT_NOFILE, &limit);
}

class ConnectionTunnel final : public Tunnel {
 public:
  ConnectionTunnel(std::shared_ptr<asio::io_context> context, ConnectionPtr connection)
      : context_(std::move(context)), connection_(std::move(connection)) {
    peer = connection_->peer;
    traffic = connection_->traffic;
  }
  ~ConnectionTunnel() override {
    asio::post(*context_, [own = std::move(connection_)] { own->close("it was let go"); });
  }

  int start(std::function<void(const std::string&)> closed) override {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw Unreachable(std::string("cannot make a socket: ") + std::strerror(errno));
    }
    if (is_reserved(ends[1])) {
      for (const int end : ends) ::close(end);
      throw Unreachable(kShortOfFiles);
    }
    asio::post(*context_, [own = connection_, end = ends[0], closed] { own->relay(end, closed); });
    return ends[1];
  }
  void allow(std::size_t bytes) override { connection_->limit = bytes + kFirstLimit; }
  void keep_alive() override { connection_->stuck_seconds = 0; }
  void close(const std::string& reason) override {
    asio::post(*context_, [own = connection_, reason] { own->close(reason); });
  }

 private:
  std::shared_ptr<asio::io_context> context_;
  ConnectionPtr connection_;
};

/// IPv4 endpoints come first, so that both ends resolve a name such as localhost alike.
std::vector<Tcp::endpoint> endpoints_of(asio::io_context& context, const Address& address) {
  std::vector<Tcp::endpoint> all;
  for (const auto& entry :
       Tcp::resolver(context).resolve(address.host, std::to_string(address.port), {})) {
    all.push_back(entry.endpoint());
  }
  std::ranges::stable_sort(all, {}, [](const auto& each) { return each.address().is_v6(); });
  return all;
}

bool is_own_name(const std::string& host) {
  Connection::Failure not_numeric;
  asio::ip::make_address(host, not_numeric);
  return not_numeric && !same_name(host, "localhost");
}

constexpr const char* kNeedsCertificates =
    "{} is beyond loopback, so it needs --certs DIR; troupe certs DIR makes them";

}  // namespace

struct Transport::Parts {
  static constexpr std::size_t kMostGreeting = 256, kMostReasons = 32;
  /// The pause for each refused connection, which bounds what a flood of them costs.
  static constexpr std::chrono::milliseconds kPause{5};

  void accept_next() {
    acceptor.async_accept([this](Connection::Failure failure, Tcp::socket socket) {
      greeting.remove_if([](const ConnectionPtr& each) { return !each->is_greeting(); });
      // The oldest handshake is dropped, so that silent connections keep nobody out.
      const bool is_full = failure || is_reserved(socket.native_handle());
      if (greeting.size() == kMostGreeting || (is_full && !greeting.empty())) {
        greeting.front()->close("too many were waiting");
      }
      try {
        if (is_full) throw Error(failure ? failure.message() : kShortOfFiles);
        welcome(std::move(socket));
      } catch (const std::exception& error) {
        note_stranger("", error.what());
      }
      pause.expires_after(kPause * std::exchange(strangers, 0));
      pause.async_wait([this](Connection::Failure) { accept_next(); });
    });
  }

  void welcome(Tcp::socket socket) {
    Connection* connection =
        greeting.emplace_back(std::make_shared<Connection>(std::move(socket), tls, secure)).get();
    connection->answer([this, connection](const Connection::Outcome& outcome) {
      if (!outcome.fault.empty()) return note_stranger(connection->peer, outcome.fault);
      arrived(std::make_shared<ConnectionTunnel>(context, connection->shared_from_this()));
    });
  }

  void note_stranger(const std::string& peer, const std::string& reason) {
    ++strangers;
    if (reasons.size() == kMostReasons || !reasons.insert(reason).second) return;
    refused(fmt::format("refused a connection{}{}: {}; more like it go unmentioned",
                        peer.empty() ? "" : " from ", peer, reason));
  }

  bool secure = false;
  asio::ssl::context tls{asio::ssl::context::tls};
  std::shared_ptr<asio::io_context> context = std::make_shared<asio::io_context>();
  asio::executor_work_guard<asio::io_context::executor_type> work{context->get_executor()};
  Tcp::acceptor acceptor{*context};
  asio::steady_timer pause{*context};
  std::list<ConnectionPtr> greeting;
  int strangers = 0;  ///< The connections refused since the last pause.
  std::set<std::string> reasons;
  std::function<void(TunnelPtr)> arrived;
  Notice refused;
  std::thread thread;
};

Transport::Transport(Party party, const std::optional<Path>& certificates)
    : parts_(std::make_unique<Parts>()) {
  parts_->secure = certificates.has_value();
  if (certificates) use_certificates(parts_->tls.native_handle(), *certificates, party);
  parts_->thread = std::thread([context = parts_->context.get()] {
    while (!context->stopped()) {
      try {
        context->run();
      } catch (const std::exception&) {  // one connection has stalled, and its timer will end it
      }
    }
  });
}

Transport::~Transport() { stop(); }

void Transport::stop() {
  parts_->context->stop();
  if (parts_->thread.joinable()) parts_->thread.join();
}

Address Transport::listen(const Address& address, const Notice& notice) {
  allow_most_files();
  try {
    Tcp::endpoint endpoint = endpoints_of(*parts_->context, address).at(0);
    if (!parts_->secure && !endpoint.address().is_loopback()) {
      throw ConfigError(fmt::format(kNeedsCertificates, address.host));
    }
    // Debian maps a machine's own name to 127.0.1.1, where no other machine could reach it.
    if (parts_->secure && endpoint.address().is_loopback() && is_own_name(address.host)) {
      notice(address.host + " stands for loopback here, so this listens on every interface");
      endpoint = {endpoint.protocol(), endpoint.port()};
    }
    parts_->acceptor = {*parts_->context, endpoint};
    return {address.host, parts_->acceptor.local_endpoint().port()};
  } catch (const boost::system::system_error& error) {
    throw ConfigError(
        fmt::format("cannot listen on {}: {}", address.text(), error.code().message()));
  }
}

void Transport::accept(std::function<void(TunnelPtr)> arrived, Notice refused) {
  parts_->arrived = std::move(arrived);
  parts_->refused = std::move(refused);
  asio::post(*parts_->context, [parts = parts_.get()] { parts->accept_next(); });
}

TunnelPtr Transport::dial(const Address& address, const std::function<bool()>& interrupted) {
  std::vector<Tcp::endpoint> endpoints;
  try {
    endpoints = endpoints_of(*parts_->context, address);
  } catch (const boost::system::system_error& error) {
    throw Unreachable(error.code().message());
  }
  const auto is_near = [](const Tcp::endpoint& each) { return each.address().is_loopback(); };
  if (!parts_->secure && !std::ranges::all_of(endpoints, is_near)) {
    throw ConfigError(fmt::format(kNeedsCertificates, address.host));
  }
  const auto connection =
      std::make_shared<Connection>(Tcp::socket(*parts_->context), parts_->tls, parts_->secure);
  const auto promise = std::make_shared<std::promise<Connection::Outcome>>();
  std::future<Connection::Outcome> future = promise->get_future();
  asio::post(*parts_->context, [=] {
    connection->call(endpoints, [promise](const auto& outcome) { promise->set_value(outcome); });
  });
  while (future.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (interrupted()) asio::post(*parts_->context, [=] { connection->close("interrupted"); });
  }
  const Connection::Outcome outcome = future.get();
  if (outcome.lasting)
    throw ConfigError(fmt::format("cannot join {}: {}", address.text(), outcome.fault));
  if (!outcome.fault.empty()) throw Unreachable(outcome.fault);
  return std::make_shared<ConnectionTunnel>(parts_->context, connection);
}

}  // namespace troupe

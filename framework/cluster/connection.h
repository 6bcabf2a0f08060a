// One TCP connection of a cluster: handshake, then relay. Only the transport's thread may use it.
#pragma once

// clang-format off
#include <utility>  // Boost 1.74 needs it first
// clang-format on
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>

#include "transport.h"

namespace troupe {

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using Tcp = boost::asio::ip::tcp;
  using Failure = boost::system::error_code;
  struct Outcome {
    std::string fault;     ///< Empty if the peer passed the handshake.
    bool lasting = false;  ///< Whether another try would end the same way.
  };
  using Done = std::function<void(const Outcome&)>;

  Connection(Tcp::socket socket, boost::asio::ssl::context& tls, bool secure);

  /// The learner runs the handshake with `answer`, and a worker with `call`.
  void answer(Done done);
  void call(const std::vector<Tcp::endpoint>& endpoints, Done done);
  bool is_greeting() const { return static_cast<bool>(done_); }

  void relay(int local_socket, std::function<void(const std::string&)> closed);
  /// Closes the connection. If it is called again, the first reason is kept.
  void close(const std::string& reason, bool lasting = false);

  std::string peer;
  std::shared_ptr<Traffic> traffic = std::make_shared<Traffic>();
  std::atomic<std::size_t> limit{Tunnel::kFirstLimit};
  std::atomic<int> stuck_seconds{-1};  ///< Negative until `keep_alive` is first called.

 private:
  /// A signature, then T with TLS or else P, then the version, padded with zeros.
  using Greeting = std::array<char, 64>;
  using Handler = std::function<void(Failure, std::size_t)>;

  /// Returns a handler that calls `next` on success, and closes the connection on failure.
  Handler then(std::function<void(std::size_t)> next);
  void fail(Failure failure);
  void read(boost::asio::mutable_buffer into, std::size_t at_least, const Handler& handler);
  void write(boost::asio::const_buffer from, const Handler& handler);

  void begin(Done done);
  void note_peer();
  void turn_away();
  void secure_and_greet(boost::asio::ssl::stream_base::handshake_type side);
  void check_greeting();

  void watch_silence();
  void relay_inward();
  void relay_outward();
  bool frames_fit(std::size_t size);
  void finish();

  boost::asio::ssl::stream<Tcp::socket> outer_;
  boost::asio::local::stream_protocol::socket inner_;
  boost::asio::steady_timer timer_;
  bool secure_;
  bool calls_ = false;
  Greeting ours_{}, theirs_{};
  Done done_;

  std::function<void(const std::string&)> closed_;
  std::optional<std::string> reason_;  ///< Set once the outer socket is closed.
  int quiet_seconds_ = 0;
  std::vector<unsigned char> inward_, outward_;
  std::size_t header_seen_ = 0;  ///< The header bytes read so far of the arriving message.
  std::size_t body_left_ = 0;
};

}  // namespace troupe

#include "http_server.h"

#include <utility>  // before Asio, which needs it
// clang-format off
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
// clang-format on
#include <openssl/crypto.h>

#include <list>

#include "text.h"
#include "troupe/error.h"

namespace troupe {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using Failure = boost::system::error_code;

constexpr std::size_t kMostConnections = 64, kMostHeaderBytes = 16 << 10;
constexpr std::chrono::seconds kPatience{10};

/// One request and its answer.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(const HttpServer& server, Tcp::socket socket)
      : server_(&server), socket_(std::move(socket)), timer_(socket_.get_executor(), kPatience) {
    parser_.header_limit(kMostHeaderBytes);
    parser_.body_limit(0);
  }

  void start() {
    timer_.async_wait([self = shared_from_this()](Failure) { self->close(); });
    http::async_read_header(
        socket_, buffer_, parser_,
        [self = shared_from_this()](Failure failure, std::size_t) { self->answer(failure); });
  }

  void close() {
    Failure ignored;
    socket_.close(ignored);
    timer_.cancel();
  }

 private:
  /// A page elsewhere could point a name of its own at this address, and then read the answers.
  bool is_ours(std::string host) const {
    if (const std::size_t colon = host.rfind(':');
        colon != std::string::npos && !host.ends_with(']')) {
      if (host.find_first_not_of("0123456789", colon + 1) != std::string::npos) return false;
      host.resize(colon);  // any port will do, as for a tunnel
    }
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    if (same_name(host, "localhost") || same_name(host, server_->host)) return true;
    Failure failure, ignored;
    const asio::ip::address address = asio::ip::make_address(host, failure);
    return !failure &&
           (address.is_loopback() || address == socket_.local_endpoint(ignored).address());
  }

  void refuse(http::status status, const std::string& reason) {
    if (status == http::status::method_not_allowed) response_.set(http::field::allow, "GET, HEAD");
    send(status, {"text/plain; charset=utf-8", reason + "\n"});
  }

  void answer(Failure failure) {
    using enum http::status;
    if (failure == http::error::header_limit || failure == http::error::buffer_overflow) {
      return refuse(request_header_fields_too_large, "the request is over the limit of 16 KiB");
    }
    if (failure && failure != http::error::body_limit)
      return refuse(bad_request, "that is not an HTTP request");
    const auto& request = parser_.get();
    if (request.count(http::field::host) != 1 ||
        !is_ours(std::string(request[http::field::host]))) {
      return refuse(forbidden,
                    "the Host header names another server; use localhost or the address that "
                    "troupe watch printed");
    }
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
      return refuse(method_not_allowed, "the dashboard is read-only");
    }
    if (failure || request.chunked())
      return refuse(payload_too_large, "a request can have no body");
    std::string target(request.target());
    if (const std::string start = "/" + server_->token + "/"; !server_->token.empty()) {
      if (target.size() < start.size() ||
          CRYPTO_memcmp(target.data(), start.data(), start.size()) != 0) {
        return refuse(forbidden, "use the whole address that troupe watch printed");
      }
      target.erase(0, start.size() - 1);
    }
    try {
      std::optional<Page> page = server_->page_at(target.substr(0, target.find('?')));
      page ? send(ok, std::move(*page)) : refuse(not_found, "there is no such page");
    } catch (const std::exception& error) {
      refuse(internal_server_error, error.what());
    }
  }

  void send(http::status status, Page page) {
    response_.result(status);
    response_.keep_alive(false);
    response_.set(http::field::content_type, page.content_type);
    response_.set(http::field::cache_control, "no-store");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.set("Referrer-Policy", "no-referrer");
    response_.set("Cross-Origin-Resource-Policy", "same-origin");
    response_.set(
        "Content-Security-Policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    response_.content_length(page.body.size());
    if (parser_.get().method() != http::verb::head) response_.body() = std::move(page.body);
    http::async_write(socket_, response_, [self = shared_from_this()](Failure, std::size_t) {
      Failure ignored;
      self->socket_.shutdown(Tcp::socket::shutdown_send, ignored);
      self->drain(256);
    });
  }

  /// Closing on unread bytes would reset the connection, and the answer could be lost.
  void drain(int reads_left) {
    socket_.async_read_some(asio::buffer(unread_), [self = shared_from_this(), reads_left](
                                                       Failure failure, std::size_t) {
      failure || reads_left == 0 ? self->close() : self->drain(reads_left - 1);
    });
  }

  const HttpServer* server_;
  Tcp::socket socket_;
  asio::steady_timer timer_;
  boost::beast::flat_buffer buffer_{2 * kMostHeaderBytes};
  http::request_parser<http::empty_body> parser_;
  http::response<http::string_body> response_;
  std::array<char, 4096> unread_{};
};

/// At the limit the oldest gives way, so silent connections keep nobody out.
void accept_next(const HttpServer& server, Tcp::acceptor& acceptor,
                 std::list<std::weak_ptr<Exchange>>& open) {
  acceptor.async_accept([&](Failure failure, Tcp::socket socket) {
    open.remove_if([](const auto& exchange) { return exchange.expired(); });
    if (open.size() == kMostConnections || (failure && !open.empty())) {
      open.front().lock()->close();
      open.pop_front();
    }
    if (!failure) {
      const auto exchange = std::make_shared<Exchange>(server, std::move(socket));
      open.push_back(exchange);
      exchange->start();
    }
    accept_next(server, acceptor, open);
  });
}

Tcp::acceptor listen_on(asio::io_context& context, const std::string& host, std::uint16_t port) {
  try {
    return {context, *Tcp::resolver(context).resolve(host, std::to_string(port)).begin()};
  } catch (const boost::system::system_error& error) {
    const bool taken = error.code() == asio::error::address_in_use;
    throw ConfigError("cannot listen on " + host + ":" + std::to_string(port) + ": " +
                      error.code().message() +
                      (taken ? "; choose another --port, or 0 for any" : ""));
  }
}

}  // namespace

int HttpServer::serve() const {
  asio::io_context context(1);
  Tcp::acceptor acceptor = listen_on(context, host, port);
  int ending = 0;
  asio::signal_set signals(context, SIGINT, SIGTERM);
  signals.async_wait([&](Failure, int number) {
    ending = number;
    context.stop();
  });
  std::list<std::weak_ptr<Exchange>> open;
  accept_next(*this, acceptor, open);

  const Tcp::endpoint own = acceptor.local_endpoint();
  const std::string name = host.find(':') == std::string::npos ? host : "[" + host + "]";
  listening("http://" + name + ":" + std::to_string(own.port()) + "/" +
            (token.empty() ? "" : token + "/"));
  context.run();
  return ending;
}

}  // namespace troupe

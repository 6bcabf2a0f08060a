#include "connection.h"

#include <fmt/core.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include "audience.h"
#include "troupe/version.h"

namespace troupe {

namespace asio = boost::asio;

namespace {

constexpr std::string_view kSignature = "TROUPECL";
constexpr std::chrono::seconds kHandshakeTime{10};
constexpr char kFirstByteOfTls = 0x16;

}  // namespace

Connection::Connection(Tcp::socket socket, asio::ssl::context& tls, bool secure)
    : outer_(std::move(socket), tls),
      inner_(outer_.get_executor()),
      timer_(outer_.get_executor()),
      secure_(secure) {
  fmt::format_to_n(ours_.data(), ours_.size(), "{}{}{}", kSignature, secure ? 'T' : 'P',
                   TROUPE_VERSION);
}

Connection::Handler Connection::then(std::function<void(std::size_t)> next) {
  return [self = shared_from_this(), next = std::move(next)](Failure failure, std::size_t size) {
    if (failure) return self->fail(failure);
    if (!self->reason_) next(size);
  };
}

void Connection::fail(Failure failure) {
  if (failure == asio::error::eof || failure == asio::ssl::error::stream_truncated) {
    return close("it closed the connection");
  }
  if (failure.category() != asio::error::get_ssl_category()) return close(failure.message());
  const long verdict = SSL_get_verify_result(outer_.native_handle());
  if (verdict != X509_V_OK) {
    return close(fmt::format("its certificate is not one of this cluster's: {}",
                             X509_verify_cert_error_string(verdict)),
                 true);
  }
  if (calls_ && ERR_GET_REASON(failure.value()) == SSL_R_WRONG_VERSION_NUMBER) {
    return close("it does not speak TLS; give --certs to both ends, or to neither", true);
  }
  close("TLS failed: " + failure.message(), true);
}

void Connection::read(asio::mutable_buffer into, std::size_t at_least, const Handler& handler) {
  if (secure_) return asio::async_read(outer_, into, asio::transfer_at_least(at_least), handler);
  asio::async_read(outer_.next_layer(), into, asio::transfer_at_least(at_least), handler);
}

void Connection::write(asio::const_buffer from, const Handler& handler) {
  if (secure_) return asio::async_write(outer_, from, handler);
  asio::async_write(outer_.next_layer(), from, handler);
}

void Connection::begin(Done done) {
  done_ = std::move(done);
  timer_.expires_after(kHandshakeTime);
  timer_.async_wait([self = shared_from_this()](Failure cancelled) {
    if (!cancelled && self->is_greeting()) self->close("it did not answer in time");
  });
}

void Connection::note_peer() {
  Failure ignored;
  outer_.next_layer().set_option(Tcp::no_delay(true), ignored);
  peer = outer_.next_layer().remote_endpoint(ignored).address().to_string();
}

void Connection::answer(Done done) {
  begin(std::move(done));
  note_peer();
  outer_.next_layer().async_receive(
      asio::buffer(theirs_, 1), Tcp::socket::message_peek, then([this](std::size_t) {
        if (theirs_[0] == (secure_ ? kFirstByteOfTls : kSignature[0])) {
          return secure_and_greet(asio::ssl::stream_base::server);
        }
        if (theirs_[0] == kFirstByteOfTls || theirs_[0] == kSignature[0]) return turn_away();
        close("it is no worker");
      }));
}

/// Lets a worker see that only one end has certificates. Closing on unread bytes would reset the
/// connection, and the answer could be lost.
void Connection::turn_away() {
  inward_.resize(4096);
  std::fill(ours_.begin() + kSignature.size() + 1, ours_.end(), 0);
  const bool wanted_tls = std::exchange(secure_, false);
  read(asio::buffer(inward_), 1, then([this, wanted_tls](std::size_t) {
         write(asio::buffer(ours_), then([this, wanted_tls](std::size_t) {
                 close(wanted_tls ? "it has no certificate"
                                  : "it speaks TLS, and this run has no --certs");
               }));
       }));
}

void Connection::call(const std::vector<Tcp::endpoint>& endpoints, Done done) {
  calls_ = true;
  begin(std::move(done));
  const Handler connected = then([this](std::size_t) {
    note_peer();
    Failure ignored;
    const Tcp::socket& socket = outer_.next_layer();
    // With nobody listening, TCP can connect a local port to itself.
    if (socket.local_endpoint(ignored) == socket.remote_endpoint(ignored))
      return close("nobody listens");
    secure_and_greet(asio::ssl::stream_base::client);
  });
  asio::async_connect(
      outer_.next_layer(), endpoints,
      [connected](Failure failure, const Tcp::endpoint&) { connected(failure, 0); });
}

void Connection::secure_and_greet(asio::ssl::stream_base::handshake_type side) {
  const Handler greet = then([this](std::size_t) {
    write(asio::buffer(ours_), then([this](std::size_t) {
            read(asio::buffer(theirs_), theirs_.size(),
                 then([this](std::size_t) { check_greeting(); }));
          }));
  });
  if (!secure_) return greet({}, 0);
  outer_.async_handshake(side, [greet](Failure failure) { greet(failure, 0); });
}

void Connection::check_greeting() {
  theirs_.back() = 0;
  const std::string_view text = theirs_.data();
  if (!text.starts_with(kSignature) || text.size() == kSignature.size()) {
    return close(calls_ ? "it is no Troupe learner" : "it is no worker", true);
  }
  if (text[kSignature.size()] != ours_[kSignature.size()]) {
    return close("it needs certificates; give --certs to both ends", true);
  }
  if (const std::string_view version = text.substr(kSignature.size() + 1);
      version != TROUPE_VERSION) {
    return close(fmt::format("it is Troupe {}, and this is {}", version, TROUPE_VERSION), true);
  }
  if (const auto outsider = outsider_at(outer_.next_layer().native_handle(),
                                        secure_ ? Audience::network : Audience::user)) {
    return close(fmt::format("it is {}; give --certs to both ends", *outsider), true);
  }
  timer_.cancel();
  std::exchange(done_, nullptr)({});
}

void Connection::close(const std::string& reason, bool lasting) {
  if (reason_) return;
  reason_ = reason;
  Failure ignored;
  outer_.next_layer().close(ignored);
  if (is_greeting()) {
    timer_.cancel();
    return std::exchange(done_, nullptr)({reason, lasting});
  }
  // The reader sees the end after all that has arrived, and then closes its side.
  inner_.shutdown(asio::socket_base::shutdown_send, ignored);
  quiet_seconds_ = 0;
}

void Connection::relay(int local_socket, std::function<void(const std::string&)> closed) {
  constexpr std::size_t kPiece = 64 << 10;
  closed_ = std::move(closed);
  watch_silence();
  inner_.assign({}, local_socket);
  if (reason_) return finish();
  inward_.resize(kPiece);
  outward_.resize(kPiece);
  relay_inward();
  relay_outward();
}

/// It counts ticks rather than read the clock, so a suspended process does not blame its peers.
void Connection::watch_silence() {
  timer_.expires_after(std::chrono::seconds(1));
  timer_.async_wait([this, self = shared_from_this()](Failure) {
    if (!closed_) return;
    if (++quiet_seconds_ > Tunnel::kSilenceSeconds) {
      if (reason_) return finish();
      close(fmt::format("it was silent for {} s", Tunnel::kSilenceSeconds));
    }
    if (stuck_seconds >= 0 && ++stuck_seconds > Tunnel::kSilenceSeconds)
      close("this process was stuck");
    watch_silence();
  });
}

void Connection::relay_inward() {
  read(asio::buffer(inward_), 1, then([this](std::size_t size) {
         quiet_seconds_ = 0;
         traffic->received += static_cast<std::int64_t>(size);
         if (!frames_fit(size)) {
           return close(fmt::format("it announced a message of {} bytes, over the limit of {}",
                                    body_left_, limit.load()));
         }
         asio::async_write(inner_, asio::buffer(inward_, size),
                           then([this](std::size_t) { relay_inward(); }));
       }));
}

void Connection::relay_outward() {
  const auto again = [this, self = shared_from_this()](Failure, std::size_t) { relay_outward(); };
  inner_.async_read_some(asio::buffer(outward_), [this, again](Failure failure, std::size_t size) {
    if (failure) return finish();
    traffic->sent += static_cast<std::int64_t>(size);
    // The reading side handles a failed write, as it may still have the peer's last messages.
    reason_ ? relay_outward() : write(asio::buffer(outward_, size), again);
  });
}

/// Checks message sizes against the limit. CAF would allocate whatever size a header announces in
/// its bytes 4 to 7, which are big-endian.
bool Connection::frames_fit(std::size_t size) {
  for (std::size_t at = 0; at < size;) {
    if (header_seen_ < Tunnel::kHeaderBytes) {
      if (header_seen_ >= 4 && header_seen_ < 8) body_left_ = body_left_ << 8 | inward_[at];
      if (++header_seen_ == 8 && body_left_ > limit) return false;
      ++at;
    } else {
      const std::size_t taken = std::min(body_left_, size - at);
      at += taken;
      body_left_ -= taken;
    }
    if (header_seen_ == Tunnel::kHeaderBytes && body_left_ == 0) header_seen_ = 0;
  }
  return true;
}

void Connection::finish() {
  close("what it sent was not understood");
  Failure ignored;
  inner_.close(ignored);
  timer_.cancel();
  if (closed_) std::exchange(closed_, nullptr)(reason_.value());
}

}  // namespace troupe

#include "audience.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>
#include <sstream>

namespace troupe {
namespace {

/// One end of a connection. An IPv4 address is in its IPv6 form, ::ffff:A.B.C.D.
struct SocketEnd {
  static std::optional<SocketEnd> of(int socket, decltype(getsockname) ask) {
    sockaddr_in6 v6{};
    socklen_t size = sizeof v6;
    if (ask(socket, reinterpret_cast<sockaddr*>(&v6), &size) != 0) return std::nullopt;
    SocketEnd end{{}, ntohs(v6.sin6_port)};
    if (v6.sin6_family == AF_INET6) {
      std::memcpy(end.words.data(), &v6.sin6_addr, sizeof end.words);
    } else {
      sockaddr_in v4{};
      std::memcpy(&v4, &v6, sizeof v4);
      end.words = {0, 0, htonl(0xffff), v4.sin_addr.s_addr};
    }
    return end;
  }

  bool is_v4() const { return words[0] == 0 && words[1] == 0 && words[2] == htonl(0xffff); }
  bool is_v4_loopback() const { return is_v4() && ntohl(words[3]) >> 24 == IN_LOOPBACKNET; }
  /// As in the kernel's table for that family.
  std::string text(bool v6) const {
    const std::string last = fmt::format("{:08X}:{:04X}", words[3], port);
    return v6 ? fmt::format("{:08X}{:08X}{:08X}{}", words[0], words[1], words[2], last) : last;
  }

  std::array<std::uint32_t, 4> words;
  std::uint16_t port;
};

/// The owner of the open socket on this machine that leads from one end to the other.
std::optional<uid_t> owner_of(const SocketEnd& from, const SocketEnd& to, bool v6) {
  const std::string ends = fmt::format(": {} {} ", from.text(v6), to.text(v6));
  std::ifstream table(v6 ? "/proc/net/tcp6" : "/proc/net/tcp");
  for (std::string line; std::getline(table, line);) {
    const std::size_t at = line.find(ends);
    if (at == std::string::npos) continue;
    std::istringstream rest(line.substr(at + ends.size()));
    std::string skipped;
    uid_t user = 0;
    std::uint64_t inode = 0;
    rest >> skipped >> skipped >> skipped >> skipped >> user >> skipped >> inode;
    if (inode != 0) return user;  // one that has been closed shows as root's
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> outsider_at(int socket, Audience audience) {
  if (audience == Audience::network) return std::nullopt;
  const auto own = SocketEnd::of(socket, getsockname), peer = SocketEnd::of(socket, getpeername);
  if (!own || !peer) return "a program that has hung up";
  if (!peer->is_v4_loopback() && peer->words != own->words) return "on another machine";
  if (audience == Audience::machine) return std::nullopt;
  // A row can be missed while other sockets come and go.
  for (const bool v6 : {false, true, false, true}) {
    const auto owner = v6 || peer->is_v4() ? owner_of(*peer, *own, v6) : std::nullopt;
    if (owner == geteuid()) return std::nullopt;
    if (owner) return "another user's program";
  }
  return "a program whose user cannot be told";
}

}  // namespace troupe

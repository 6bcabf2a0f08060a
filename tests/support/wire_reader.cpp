#include "support/wire_reader.h"

#include <algorithm>
#include <stdexcept>

#include "batch_memory.h"
#include "wire.h"

namespace troupe::test {
namespace {

void read_step(const wire::Hello& hello, const wire::Message& message) {
  const wire::Format format(hello, false);
  if (message.kind == wire::Kind::commands) {
    wire::Format::Commands commands;
    return format.read_commands(message, commands);
  }
  if (format.results_bytes() > (1 << 20)) throw Error("too large for a quick trial");
  BatchMemory memory(hello.spec, hello.envs);
  for (int env = 0; env < hello.envs; ++env) memory.at_work.push_back(env);
  std::vector<double> metrics(hello.envs * hello.spec.metrics.size());
  format.read_results(message, {}, memory, metrics);
}

/// A run stores the hello as it writes it, and a resume compares simulators with that.
void require_round_trip(const wire::Hello& hello) {
  const std::string text = hello.text();
  try {
    wire::Hello::read({wire::Kind::hello, std::as_bytes(std::span(text))}).require_like(hello);
  } catch (const Error& error) {
    throw std::logic_error(text + " does not read back: " + error.what());
  }
}

}  // namespace

int read_wire(std::span<const std::byte> stream, std::size_t piece_bytes) {
  wire::Splitter splitter;
  std::optional<wire::Hello> hello;
  int messages = 0;
  while (!stream.empty()) {
    const std::span<std::byte> room = splitter.room();
    const std::size_t bytes = std::min({piece_bytes, room.size(), stream.size()});
    std::ranges::copy(stream.first(bytes), room.begin());
    splitter.filled(bytes);
    stream = stream.subspan(bytes);
    for (; const auto message = splitter.next(wire::kMaxTextBytes); ++messages) {
      if (message->kind == wire::Kind::failure) {
        wire::Failure::read(*message);
      } else if (hello) {
        read_step(*hello, *message);
      } else {
        require_round_trip(hello.emplace(wire::Hello::read(*message)));
      }
    }
  }
  return messages;
}

}  // namespace troupe::test

// The bridge's messages, as docs/protocol.md defines them. Nothing here does any I/O, and every
// function that reads throws `Error` for what the protocol does not allow.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "json.h"
#include "troupe/environment.h"

namespace troupe::wire {

constexpr int kVersion = 1;
/// The size limit for every message but commands and results, whose sizes are known beforehand.
constexpr std::size_t kMaxTextBytes = 4 << 20;

enum class Kind : std::uint32_t {
  setup = 1,
  hello,
  commands,
  results,
  failure,
  picture,
  report,
  refusal,
  goals
};
enum class Command : std::uint8_t { none, step, reset };

struct Message {
  std::string_view text() const {
    return {reinterpret_cast<const char*>(body.data()), body.size()};
  }

  Kind kind;
  std::span<const std::byte> body;
};

void append(std::vector<std::byte>& stream, const Message& message);

/// Cuts a stream into messages. Its memory grows with what arrives, not with what is announced.
class Splitter {
 public:
  /// Returns room for more of the stream. This invalidates the last message.
  std::span<std::byte> room();
  void filled(std::size_t bytes) { end_ += bytes; }
  std::optional<Message> next(std::size_t limit);

 private:
  std::vector<std::byte> buffer_;
  std::size_t begin_ = 0, end_ = 0;
};

struct Hello {
  static Hello read(const Message& message);
  std::string text() const;
  /// Throws unless this hello and `expected` describe interchangeable batches.
  void require_like(const Hello& expected) const;

  EnvSpec spec;
  int envs = 1;
};

/// The body of a failure or a refusal. A refusal is a failure of an environment process that no
/// restart would mend.
struct Failure {
  static Failure read(const Message& message);
  std::vector<std::byte> body() const;

  std::int32_t env = -1;  ///< The environment at fault, or -1.
  std::string text;
};

/// The size limit for a picture. Only Troupe's own environment processes send pictures, before
/// their results, and only if they are set up to draw.
constexpr std::size_t kMaxPictureBytes = 64 << 20;
std::vector<std::byte> picture_body(const Picture& picture);
Picture read_picture(const Message& message);

/// The form of the commands and results for one batch.
class Format {
 public:
  /// With `may_share`, large observations lie in shared memory and not in the results.
  Format(const Hello& hello, bool may_share);

  std::size_t commands_bytes() const { return commands_bytes_; }
  std::size_t results_bytes() const { return head_bytes_ + (shared_ ? 0 : observations_bytes_); }
  /// 0 if observations are not shared.
  std::size_t shared_bytes() const { return shared_ ? observations_bytes_ : 0; }

  // These are for Troupe's side of the connection.
  void write_commands(Command command, BatchStep& step, std::span<std::byte> body) const;
  /// Writes nothing unless the message is sound. `metrics` is [envs, metrics].
  void read_results(const Message& message, std::span<const std::byte> shared, BatchStep& step,
                    std::span<double> metrics) const;

  // These are for the side that holds the environments.
  struct Commands {
    std::vector<Command> commands;
    std::vector<std::uint64_t> seeds;
    /// [envs, parts]. One of the two is empty.
    std::vector<std::int32_t> choices;
    std::vector<float> values;
  };
  void read_commands(const Message& message, Commands& commands) const;
  void write_result(int env, const Outcome& outcome, std::span<const double> metrics,
                    Observation observation, std::span<std::byte> body,
                    std::span<std::byte> shared) const;

 private:
  /// Calls `visit(offset, memory)` for each leaf of one environment's observation, and its mask.
  template <class Visit>
  void for_each_part(int env, Observation observation, Visit visit) const;

  std::size_t envs_, leaves_, metrics_, action_bytes_;
  bool continuous_, masks_, shared_;
  std::size_t commands_bytes_, head_bytes_, observations_bytes_ = 0;
};

}  // namespace troupe::wire

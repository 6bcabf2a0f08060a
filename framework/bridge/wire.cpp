#include "wire.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "spec_json.h"

namespace troupe::wire {
namespace {

static_assert(std::endian::native == std::endian::little, "the protocol is little-endian");

struct Header {
  std::uint32_t bytes;
  Kind kind;
};

constexpr int kMaxEnvs = 262144;
constexpr std::size_t kMaxBatchBytes = 1 << 30;
/// Below this, a copy through the socket costs no more than one through shared memory.
constexpr std::size_t kWorthSharing = 4096;
constexpr unsigned kTerminated = 1, kTruncated = 2;

void require_kind(const Message& message, Kind kind, std::optional<std::size_t> bytes = {}) {
  constexpr std::array kNames{"",        "setup",   "hello",  "commands", "results",
                              "failure", "picture", "report", "refusal"};
  const char* name = kNames.at(static_cast<std::size_t>(kind));
  if (message.kind != kind) {
    throw Error(fmt::format("it sent {} where {} was due",
                            kNames.at(static_cast<std::size_t>(message.kind)), name));
  }
  if (bytes && message.body.size() != *bytes) {
    throw Error(fmt::format("its {} have {} bytes, but its spec calls for {}", name,
                            message.body.size(), *bytes));
  }
}

void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

}  // namespace

void append(std::vector<std::byte>& stream, const Message& message) {
  ByteWriter(stream).write(Header{static_cast<std::uint32_t>(message.body.size()), message.kind});
  stream.insert(stream.end(), message.body.begin(), message.body.end());
}

std::span<std::byte> Splitter::room() {
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  if (end_ == buffer_.size()) buffer_.resize(std::max<std::size_t>(8192, 2 * end_));
  return std::span(buffer_).subspan(end_);
}

std::optional<Message> Splitter::next(std::size_t limit) {
  Header header{};
  if (end_ - begin_ < sizeof header) return std::nullopt;
  std::memcpy(&header, &buffer_[begin_], sizeof header);
  if (header.kind < Kind::setup || header.kind > Kind::refusal) {
    throw Error("what it sent is not a message of Troupe's protocol");
  }
  if (header.bytes > limit) {
    throw Error(fmt::format("it announced a message of {} bytes, and the limit is {}", header.bytes,
                            limit));
  }
  if (end_ - begin_ - sizeof header < header.bytes) return std::nullopt;
  begin_ += sizeof header + header.bytes;
  return Message{header.kind, std::span(buffer_).subspan(begin_ - header.bytes, header.bytes)};
}

Hello Hello::read(const Message& message) {
  require_kind(message, Kind::hello);
  try {
    const Json json = parse_json(message.text());
    if (!json.contains("protocol")) throw Error("it lacks \"protocol\"");
    if (json["protocol"] != kVersion) {
      throw Error(fmt::format("it is for version {} of the protocol, and this Troupe speaks {}",
                              excerpt(json["protocol"]), kVersion));
    }
    const Json envs = json.value("envs", Json(1));
    if (!envs.is_number_integer() || envs < 1 || envs > kMaxEnvs) {
      throw Error(fmt::format("its envs is not a whole number from 1 to {}", kMaxEnvs));
    }
    if (!json.contains("spec")) throw Error("it lacks \"spec\"");
    Hello hello{spec_from_json(json["spec"]), envs.get<int>()};
    const Format within_limits(hello, false);
    return hello;
  } catch (const Error& error) {
    throw Error(fmt::format("its hello is wrong: {}", error.what()));
  }
}

std::string Hello::text() const {
  Json json;
  json["protocol"] = kVersion;
  json["envs"] = envs;
  json["spec"] = spec_to_json(spec);
  return json.dump();
}

void Hello::require_like(const Hello& expected) const {
  if (envs != expected.envs) {
    throw Error(
        fmt::format("it holds {} environments, and this run needs {}", envs, expected.envs));
  }
  const Json own = spec_to_json(spec);
  const Json wanted = spec_to_json(expected.spec);
  for (const char* key : {"players", "state", "observation", "action", "action_masks", "metrics"}) {
    if (own.value(key, Json()) == wanted.value(key, Json())) continue;
    throw Error(fmt::format("its spec has the {} {:.300}, and this run needs {:.300}", key,
                            own.value(key, Json()).dump(), wanted.value(key, Json()).dump()));
  }
}

Failure Failure::read(const Message& message) {
  Failure failure;
  if (message.body.size() < sizeof failure.env) throw Error("its report of a failure is cut short");
  std::memcpy(&failure.env, message.body.data(), sizeof failure.env);
  failure.text = message.text().substr(sizeof failure.env);
  return failure;
}

std::vector<std::byte> Failure::body() const {
  std::vector<std::byte> bytes;
  ByteWriter(bytes).write(env);
  const auto kept = std::as_bytes(std::span(text)).first(std::min<std::size_t>(text.size(), 65536));
  bytes.insert(bytes.end(), kept.begin(), kept.end());
  return bytes;
}

std::vector<std::byte> picture_body(const Picture& picture) {
  std::vector<std::byte> bytes;
  ByteWriter writer(bytes);
  writer.write(picture.width);
  writer.write(picture.height);
  writer.write(picture.seconds);
  writer.write(picture.rgb);
  writer.write(std::vector(picture.text.begin(), picture.text.end()));
  return bytes;
}

Picture read_picture(const Message& message) {
  Picture picture;
  ByteReader reader(message.body);
  reader.read(picture.width);
  reader.read(picture.height);
  reader.read(picture.seconds);
  reader.read(picture.rgb);
  std::vector<char> text;
  reader.read(text);
  picture.text.assign(text.begin(), text.end());
  return picture;
}

Format::Format(const Hello& hello, bool may_share)
    : envs_(hello.envs),
      leaves_(leaf_types(hello.spec.observation).size()),
      metrics_(hello.spec.metrics.size()),
      action_bytes_(hello.spec.action.type().size() * sizeof(float)),
      continuous_(hello.spec.action.kind() == Space::Kind::box),
      masks_(hello.spec.action_masks),
      commands_bytes_(envs_ * (sizeof(std::uint64_t) + action_bytes_ + 1)),
      head_bytes_(envs_ * ((1 + metrics_) * sizeof(double) + 1)) {
  for (const TensorType& leaf : leaf_types(hello.spec.observation))
    observations_bytes_ += envs_ * leaf.bytes();
  observations_bytes_ += envs_ * mask_size(hello.spec);
  shared_ = may_share && observations_bytes_ >= kWorthSharing;
  if (std::max(commands_bytes_, head_bytes_ + observations_bytes_) > kMaxBatchBytes) {
    throw Error(fmt::format("one step of {} environments is over the limit of 1 GiB", envs_));
  }
}

template <class Visit>
void Format::for_each_part(int env, Observation observation, Visit visit) const {
  std::size_t offset = 0;
  for (std::size_t i = 0; i < leaves_ + (masks_ ? 1 : 0); ++i) {
    const std::span<std::byte> part =
        i < leaves_ ? observation.bytes(i) : std::as_writable_bytes(observation.action_mask());
    visit(offset + env * part.size(), part);
    offset += envs_ * part.size();
  }
}

void Format::write_commands(Command command, BatchStep& step, std::span<std::byte> body) const {
  std::ranges::fill(body, std::byte{0});
  const std::span<std::byte> actions = body.subspan(envs_ * sizeof(std::uint64_t));
  for (const int env : step.envs()) {
    body.last(envs_)[env] = static_cast<std::byte>(command);
    if (command == Command::reset) {
      const std::uint64_t seed = step.random(env).bits();
      std::memcpy(&body[env * sizeof seed], &seed, sizeof seed);
    } else {
      const Action action = step.action(env);
      std::ranges::copy(continuous_ ? std::as_bytes(action.values) : std::as_bytes(action.choices),
                        &actions[env * action_bytes_]);
    }
  }
}

void Format::read_results(const Message& message, std::span<const std::byte> shared,
                          BatchStep& step, std::span<double> metrics) const {
  require_kind(message, Kind::results, results_bytes());
  const std::span<const std::byte> flags = message.body.first(head_bytes_).last(envs_);
  for (const int env : step.envs()) {
    const auto bits = std::to_integer<unsigned>(flags[env]);
    if (bits > (kTerminated | kTruncated)) throw Error(fmt::format("it sent the flags {}", bits));
  }
  const std::byte* observations = shared_ ? shared.data() : message.body.data() + head_bytes_;
  for (const int env : step.envs()) {
    Outcome& outcome = step.outcome(env);
    std::memcpy(&outcome.reward, &message.body[env * sizeof(double)], sizeof(double));
    outcome.terminated = (std::to_integer<unsigned>(flags[env]) & kTerminated) != 0;
    outcome.truncated = (std::to_integer<unsigned>(flags[env]) & kTruncated) != 0;
    copy_bytes(metrics.data() + env * metrics_,
               &message.body[(envs_ + env * metrics_) * sizeof(double)], metrics_ * sizeof(double));
    for_each_part(env, step.observation(env), [&](std::size_t offset, std::span<std::byte> part) {
      copy_bytes(part.data(), observations + offset, part.size());
    });
  }
}

void Format::read_commands(const Message& message, Commands& commands) const {
  require_kind(message, Kind::commands, commands_bytes_);
  std::span<const std::byte> rest = message.body;
  const auto take = [&]<class T>(std::vector<T>& values, std::size_t bytes) {
    values.resize(bytes / sizeof(T));
    copy_bytes(values.data(), rest.data(), bytes);
    rest = rest.subspan(bytes);
  };
  take(commands.seeds, envs_ * sizeof(std::uint64_t));
  take(commands.values, continuous_ ? envs_ * action_bytes_ : 0);
  take(commands.choices, continuous_ ? 0 : envs_ * action_bytes_);
  take(commands.commands, envs_);
  if (std::ranges::max(commands.commands) > Command::reset) throw Error("a command is unknown");
}

void Format::write_result(int env, const Outcome& outcome, std::span<const double> metrics,
                          Observation observation, std::span<std::byte> body,
                          std::span<std::byte> shared) const {
  std::memcpy(&body[env * sizeof(double)], &outcome.reward, sizeof(double));
  copy_bytes(&body[(envs_ + env * metrics_) * sizeof(double)], metrics.data(),
             metrics.size_bytes());
  body.first(head_bytes_).last(envs_)[env] = static_cast<std::byte>(
      (outcome.terminated ? kTerminated : 0) | (outcome.truncated ? kTruncated : 0));
  std::byte* observations = shared_ ? shared.data() : body.data() + head_bytes_;
  for_each_part(env, observation, [&](std::size_t offset, std::span<std::byte> part) {
    copy_bytes(observations + offset, part.data(), part.size());
  });
}

}  // namespace troupe::wire

#include "packet.h"

#include <algorithm>

#include "learning_kind.h"
#include "require.h"

namespace troupe {

Packet Packet::read(const std::string& bytes) {
  require(!bytes.empty() && static_cast<Kind>(bytes[0]) <= Kind::leaving,
          "a packet is of no known kind");
  return {static_cast<Kind>(bytes[0]), std::as_bytes(std::span(bytes)).subspan(1)};
}

std::string pack(Packet::Kind kind, std::string_view text) {
  std::string bytes(1, static_cast<char>(kind));
  return bytes.append(text);
}

std::string pack(Packet::Kind kind, std::span<const std::byte> body) {
  return pack(kind, Packet{kind, body}.text());
}

std::string pack_ready(const WorkerInfo& info) {
  std::vector<std::byte> body;
  ByteWriter writer(body);
  writer.write(info.actors);
  writer.write(std::vector(info.name.begin(), info.name.end()));
  return pack(Packet::Kind::ready, body);
}

WorkerInfo read_ready(const Packet& packet) {
  ByteReader reader(packet.body);
  int actors = 0;
  std::vector<char> name;
  reader.read(actors);
  reader.read(name);
  require(reader.at_end() && actors >= 1 && actors <= kMostActorsOfAWorker && name.size() <= 100,
          "its name or its count of actors is impossible");
  std::ranges::replace_if(
      name, [](char c) { return c < ' ' || c > '~'; }, '?');
  return {{name.begin(), name.end()}, actors};
}

std::string pack_start(const WorkerStart& start) {
  std::vector<std::byte> body;
  ByteWriter writer(body);
  writer.write(start.actors);
  writer.write(start.generation);
  return pack(Packet::Kind::start, body);
}

WorkerStart read_start(const Packet& packet, int actors) {
  ByteReader reader(packet.body);
  WorkerStart start;
  reader.read(start.actors);
  reader.read(start.generation);
  const auto is_id = [](int actor) { return actor >= 0 && actor < ActorSettings::kMostActors; };
  require(reader.at_end() && std::ssize(start.actors) == actors &&
              std::ranges::all_of(start.actors, is_id),
          "the numbers of the actors are impossible");
  return start;
}

std::string pack_credits(const CreditPacket& credits, const SnapshotCodec& codec) {
  std::vector<std::byte> body;
  ByteWriter writer(body);
  writer.write(credits.places);
  for (const Role& role : credits.roles) {
    writer.write(role.task);
    writer.write(role.variant);
  }
  if (credits.snapshot) codec.write(writer, *credits.snapshot);
  return pack(Packet::Kind::credits, body);
}

CreditPacket read_credits(const Packet& packet, const SnapshotCodec& codec) {
  ByteReader reader(packet.body);
  const Experiment& experiment = codec.experiment();
  CreditPacket credits;
  reader.read(credits.places);
  const auto is_place = [&](int place) { return place >= 0 && place < experiment.actors.count; };
  require(std::ssize(credits.places) <= 2 * std::int64_t{experiment.actors.count} &&
              std::ranges::all_of(credits.places, is_place),
          "a credit is for no actor of this worker");
  credits.roles.resize(credits.places.size());
  for (Role& role : credits.roles) {
    reader.read(role.task);
    reader.read(role.variant);
    require(role.task >= 0 && role.task < experiment.tasks(),
            "a credit is for no task of this run");
  }
  if (!reader.at_end()) credits.snapshot = codec.read(reader);
  require(reader.at_end(), "a snapshot goes on past its end");
  return credits;
}

std::size_t most_credits_bytes(const Experiment& experiment) {
  const Model& model = experiment.model;
  const std::size_t weights =
      model.layout.size() * sizeof(float) + 32 * model.layout.variables().size();
  const std::size_t role = 16 + model.role.variant.size() * sizeof(std::int32_t);
  std::size_t parts = experiment.self_play ? experiment.self_play->pool_size * weights : 0;
  for (std::size_t policy = 1; policy < experiment.policies.size(); ++policy)
    parts += experiment.of_policy(policy).model.layout.size() * sizeof(float) + 32;
  return parts + (kind_of(experiment).actors_differentiate() ? 2 : 1) * weights +
         role * 2 * experiment.actors.count;
}

}  // namespace troupe

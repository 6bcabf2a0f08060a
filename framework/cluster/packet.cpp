#include "packet.h"

#include <fmt/core.h>

#include <algorithm>

#include "builtin_ops.h"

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

std::string pack_ready(const Applicant& applicant) {
  std::vector<std::byte> body;
  ByteWriter writer(body);
  writer.write(applicant.actors);
  writer.write(std::vector(applicant.name.begin(), applicant.name.end()));
  return pack(Packet::Kind::ready, body);
}

Applicant read_ready(const Packet& packet) {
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

std::string pack_seats(const Seating& seating) {
  std::vector<std::byte> body;
  ByteWriter writer(body);
  writer.write(seating.actors);
  writer.write(seating.generation);
  return pack(Packet::Kind::seats, body);
}

Seating read_seats(const Packet& packet, int actors) {
  ByteReader reader(packet.body);
  Seating seating;
  reader.read(seating.actors);
  reader.read(seating.generation);
  const auto is_seat = [](int actor) { return actor >= 0 && actor < ActorSettings::kMostActors; };
  require(reader.at_end() && std::ssize(seating.actors) == actors &&
              std::ranges::all_of(seating.actors, is_seat),
          "the numbers of the actors are impossible");
  return seating;
}

std::string pack_credits(const CreditNote& note) {
  std::vector<std::byte> body;
  ByteWriter writer(body);
  writer.write(note.places);
  for (const Snapshot* each = note.snapshot.get(); each != nullptr; each = each->targets.get()) {
    if (!all_finite(each->weights())) {
      throw Error(fmt::format("training diverged at step {}: a weight is not finite", each->steps));
    }
    writer.write(each->version);
    writer.write(each->steps);
    writer.write(each->weights());
  }
  return pack(Packet::Kind::credits, body);
}

CreditNote read_credits(const Packet& packet, const Experiment& experiment) {
  ByteReader reader(packet.body);
  const auto read_snapshot = [&] {
    std::int64_t version = 0, steps = 0;
    std::vector<float> weights;
    reader.read(version);
    reader.read(steps);
    reader.read(weights);
    require(version >= 0 && steps >= 0 && weights.size() == experiment.model.layout.size() &&
                all_finite(weights),
            "a snapshot does not fit the network, or is not finite");
    return std::make_shared<Snapshot>(version, steps, std::move(weights));
  };
  CreditNote note;
  reader.read(note.places);
  const auto is_place = [&](int place) { return place >= 0 && place < experiment.actors.count; };
  require(std::ssize(note.places) <= 2 * std::int64_t{experiment.actors.count} &&
              std::ranges::all_of(note.places, is_place),
          "a credit is for no actor of this worker");
  if (reader.at_end()) return note;
  const std::shared_ptr<Snapshot> snapshot = read_snapshot();
  if (experiment.actors.send_gradients &&
      !experiment.model.layout.variables_with(Layout::kTarget).empty()) {
    snapshot->targets = read_snapshot();
  }
  require(reader.at_end(), "a snapshot goes on past its end");
  note.snapshot = snapshot;
  return note;
}

std::size_t most_credits_bytes(const Experiment& experiment) {
  return (experiment.actors.send_gradients ? 2 : 1) * experiment.model.layout.size() *
         sizeof(float);
}

}  // namespace troupe

// What a learner and a worker say to each other. Both have the same version, so this is private.
//
//   worker: hello      learner: config     worker: ready      learner: start
//   then    learner: credits               worker: taken, if a snapshot came with them; delivery
//                                         worker: restarted; diverged, which fails the run
//   at last learner: over, aborted or refused      or worker: leaving
//
// Whoever receives one of the last four closes the connection. A packet travels as one CAF string,
// since CAF serialises floats wrongly and slowly.
#pragma once

#include <span>
#include <string>

#include "delivery.h"
#include "experiment.h"
#include "snapshot_codec.h"
#include "worker_table.h"

namespace troupe {

struct Packet {
  enum class Kind : std::uint8_t {
    hello,
    config,
    ready,
    start,
    credits,
    taken,
    delivery,
    over,
    aborted,
    refused,
    restarted,
    diverged,
    leaving
  };

  /// The result points into `bytes`. This and the readers below throw `Error`.
  static Packet read(const std::string& bytes);
  std::string_view text() const {
    return {reinterpret_cast<const char*>(body.data()), body.size()};
  }
  /// The text, cut to a length that is fit to print.
  std::string reason() const { return std::string(text().substr(0, 4000)); }

  Kind kind;
  std::span<const std::byte> body;
};

std::string pack(Packet::Kind kind, std::span<const std::byte> body);
std::string pack(Packet::Kind kind, std::string_view text = {});

constexpr int kMostActorsOfAWorker = 1024;

std::string pack_ready(const WorkerInfo& info);
WorkerInfo read_ready(const Packet& packet);

/// `generation` is as in `CollectorSetup`.
struct WorkerStart {
  std::vector<int> actors;
  std::uint64_t generation = 0;
};
std::string pack_start(const WorkerStart& start);
WorkerStart read_start(const Packet& packet, int actors);

/// One credit each for some of a worker's actors, which count from 0 here.
struct CreditPacket {
  std::vector<int> places;
  SnapshotPtr snapshot;     ///< Null if the previous snapshot is to be used.
  std::vector<Role> roles;  ///< One for each of the places.
};
/// Throws `Error` if the weights are not finite.
std::string pack_credits(const CreditPacket& credits, const SnapshotCodec& codec);
CreditPacket read_credits(const Packet& packet, const SnapshotCodec& codec);
std::size_t most_credits_bytes(const Experiment& experiment);

}  // namespace troupe

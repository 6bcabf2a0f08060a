#pragma once

#include <set>
#include "experiment.h"
#include "snapshot.h"

namespace troupe {

/// Turns the snapshots of one experiment into bytes, and back. Unless actors compute gradients, the
/// weights of binary layers are sent as packed bits, which give the same actions. A codec serves
/// one end of one connection, and sends the unchanged parts of a game's snapshot only once.
class SnapshotCodec {
 public:
  /// The experiment must outlive it.
  explicit SnapshotCodec(const Experiment& experiment);

  /// Throws `Error` if a weight is not finite.
  void write(ByteWriter& writer, const Snapshot& snapshot) const;
  /// Throws `Error` unless it fits the experiment.
  SnapshotPtr read(ByteReader& reader) const;

  const Experiment& experiment() const { return *experiment_; }
  bool packs(const Variable& variable) const { return packed_.contains(variable.offset); }

 private:
  void write_weights(ByteWriter& writer, const Snapshot& snapshot) const;
  std::shared_ptr<Snapshot> read_weights(ByteReader& reader) const;

  void write_part(ByteWriter& writer, const SnapshotPtr& part, std::size_t place) const;
  SnapshotPtr read_part(ByteReader& reader, const Layout& layout, std::size_t place) const;

  const Experiment* experiment_;
  mutable std::map<std::size_t, SnapshotPtr> sent_, received_;  ///< The last part for each place.
  std::set<std::size_t> packed_;  ///< The offsets of the variables that are sent as bits.
  bool has_targets_ = false;
};

}  // namespace troupe

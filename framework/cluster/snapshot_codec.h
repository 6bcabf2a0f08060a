#pragma once

#include "experiment.h"
#include "snapshot.h"

namespace troupe {

/// Where actors only act, the weights of binary layers go as packed bits, with which they act just
/// the same. Throws `Error` if a weight is not finite.
void write_snapshot(ByteWriter& writer, const Experiment& experiment, const Snapshot& snapshot);
/// Throws `Error` unless it fits the experiment.
SnapshotPtr read_snapshot(ByteReader& reader, const Experiment& experiment);

}  // namespace troupe

#include "snapshot_codec.h"

#include <fmt/core.h>

#include "binary_math.h"
#include "divergence.h"
#include "require.h"

namespace troupe {
namespace {

constexpr const char* kMisfit = "a snapshot does not fit the network, or is not finite";

bool goes_packed(const Experiment& experiment, const Variable& variable) {
  return !experiment.actors.send_gradients && experiment.model.acting_reads.packs(variable);
}

bool has_targets(const Experiment& experiment) {
  return experiment.actors.send_gradients &&
         !experiment.model.layout.variables_with(Layout::kTarget).empty();
}

void write_weights(ByteWriter& writer, const Experiment& experiment, const Snapshot& snapshot) {
  if (!all_finite(snapshot.weights())) {
    throw Error(
        fmt::format("training diverged at step {}: a weight is not finite", snapshot.steps));
  }
  writer.write(snapshot.version);
  writer.write(snapshot.steps);
  for (const Variable& variable : experiment.model.layout.variables()) {
    const auto values =
        std::span(snapshot.weights()).subspan(variable.offset, variable.type().size());
    if (!goes_packed(experiment, variable)) {
      writer.write(std::vector(values.begin(), values.end()));
      continue;
    }
    const PackedWeights packed = PackedWeights::of(values, variable.shape.back());
    writer.write(packed.signs);
    writer.write(packed.scales);
  }
}

std::shared_ptr<Snapshot> read_weights(ByteReader& reader, const Experiment& experiment) {
  std::int64_t version = 0, steps = 0;
  reader.read(version);
  reader.read(steps);
  std::vector<float> weights(experiment.model.layout.size()), given;
  for (const Variable& variable : experiment.model.layout.variables()) {
    const auto values = std::span(weights).subspan(variable.offset, variable.type().size());
    if (!goes_packed(experiment, variable)) {
      reader.read(given);
      require(given.size() == values.size(), kMisfit);
      std::ranges::copy(given, values.begin());
      continue;
    }
    PackedWeights packed;
    reader.read(packed.signs);
    reader.read(packed.scales);
    require(std::ssize(packed.signs) == math::packed_bytes(std::ssize(values)) &&
                std::ssize(packed.scales) == variable.shape.back(),
            kMisfit);
    packed.unpack(values);
  }
  require(version >= 0 && steps >= 0 && all_finite(weights), kMisfit);
  return std::make_shared<Snapshot>(version, steps, std::move(weights));
}

}  // namespace

void write_snapshot(ByteWriter& writer, const Experiment& experiment, const Snapshot& snapshot) {
  write_weights(writer, experiment, snapshot);
  if (snapshot.targets) write_weights(writer, experiment, *snapshot.targets);
}

SnapshotPtr read_snapshot(ByteReader& reader, const Experiment& experiment) {
  const std::shared_ptr<Snapshot> snapshot = read_weights(reader, experiment);
  if (has_targets(experiment)) snapshot->targets = read_weights(reader, experiment);
  return snapshot;
}

}  // namespace troupe

#include "snapshot_codec.h"

#include <fmt/core.h>

#include "acting_plan.h"
#include "binary_math.h"
#include "binary_weights.h"
#include "divergence.h"
#include "learning_kind.h"
#include "require.h"
#include "roles.h"

namespace troupe {
namespace {

constexpr const char* kMisfit = "a snapshot does not fit the network, or is not finite";

}  // namespace

SnapshotCodec::SnapshotCodec(const Experiment& experiment) : experiment_(&experiment) {
  const Layout& layout = experiment.model.layout;
  if (kind_of(experiment).actors_differentiate()) {
    has_targets_ = !layout.variables_with(Layout::kTarget).empty();
    return;
  }
  for (const Variable& variable : layout.variables()) {
    if (variable.bound > 0) packed_.insert(variable.offset);
  }
  if (packed_.empty()) return;
  for (const Role& role : widest_roles(experiment)) {
    Model model = experiment.model_in(role);
    Trace trace(*model.ops, model.layout);
    trace_acting(model, trace, 1, {});
    for (const std::size_t offset : exactly_read(trace)) packed_.erase(offset);
  }
}

void SnapshotCodec::write_weights(ByteWriter& writer, const Snapshot& snapshot) const {
  if (!all_finite(snapshot.weights())) {
    throw Error(
        fmt::format("training diverged at step {}: a weight is not finite", snapshot.steps));
  }
  writer.write(snapshot.version);
  writer.write(snapshot.steps);
  for (const Variable& variable : experiment_->model.layout.variables()) {
    const auto values =
        std::span(snapshot.weights()).subspan(variable.offset, variable.type().size());
    if (!packs(variable)) {
      writer.write(std::vector(values.begin(), values.end()));
      continue;
    }
    const PackedWeights packed = PackedWeights::of(values, variable.shape.back());
    writer.write(packed.signs);
    writer.write(packed.scales);
  }
}

std::shared_ptr<Snapshot> SnapshotCodec::read_weights(ByteReader& reader) const {
  std::int64_t version = 0, steps = 0;
  reader.read(version);
  reader.read(steps);
  std::vector<float> weights(experiment_->model.layout.size()), given;
  for (const Variable& variable : experiment_->model.layout.variables()) {
    const auto values = std::span(weights).subspan(variable.offset, variable.type().size());
    if (!packs(variable)) {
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

void SnapshotCodec::write_part(ByteWriter& writer, const SnapshotPtr& part,
                               std::size_t place) const {
  const bool is_new = std::exchange(sent_[place], part) != part;
  writer.write(part->version);
  writer.write(part->steps);
  is_new ? writer.write(part->weights()) : writer.write(std::vector<float>());
}

SnapshotPtr SnapshotCodec::read_part(ByteReader& reader, const Layout& layout,
                                     std::size_t place) const {
  std::int64_t version = 0, steps = 0;
  std::vector<float> weights;
  reader.read(version);
  reader.read(steps);
  reader.read(weights);
  SnapshotPtr& known = received_[place];
  if (weights.empty() && known) return known;
  require(version >= 0 && steps >= 0 && weights.size() == layout.size() && all_finite(weights),
          kMisfit);
  return known = std::make_shared<Snapshot>(version, steps, std::move(weights));
}

void SnapshotCodec::write(ByteWriter& writer, const Snapshot& snapshot) const {
  write_weights(writer, snapshot);
  if (snapshot.targets) write_weights(writer, *snapshot.targets);
  if (experiment_->game() == nullptr) return;
  writer.write(snapshot.chances);
  std::size_t place = 0;
  for (const auto* list : {&snapshot.others, &snapshot.pool}) {
    for (const SnapshotPtr& part : *list) write_part(writer, part, place++);
  }
}

SnapshotPtr SnapshotCodec::read(ByteReader& reader) const {
  const std::shared_ptr<Snapshot> snapshot = read_weights(reader);
  if (has_targets_) snapshot->targets = read_weights(reader);
  if (experiment_->game() == nullptr) return snapshot;
  reader.read(snapshot->chances);
  const std::optional<SelfPlaySettings>& self_play = experiment_->self_play;
  require(snapshot->chances.empty() != self_play.has_value() &&
              std::ssize(snapshot->chances) <= (self_play ? self_play->pool_size : 0),
          kMisfit);
  std::size_t place = 0;
  for (std::size_t policy = 1; policy < experiment_->policies.size(); ++policy)
    snapshot->others.push_back(
        read_part(reader, experiment_->of_policy(policy).model.layout, place++));
  while (snapshot->pool.size() < snapshot->chances.size())
    snapshot->pool.push_back(read_part(reader, experiment_->model.layout, place++));
  return snapshot;
}

}  // namespace troupe

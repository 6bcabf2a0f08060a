#include "tiling.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "cpu/sharing.h"

namespace troupe {
namespace {

/// About 40 µs of work. With less, two threads would gain less than handing it over costs.
constexpr double kLeastCost = 3e6;
/// A tile's values take a part of the second-level cache, or of the first if that leaves enough
/// rows to make up for the cost of each call.
constexpr std::size_t kTileBytes = 256 << 10, kSmallTileBytes = 26 << 10;
constexpr std::int64_t kRowsForEachCall = 3;
/// That of a dense layer with 48 rows.
constexpr double kCostForEachReusedByte = 12;
/// Larger weights would be fetched again for each tile. Their products split themselves instead.
constexpr std::size_t kMostReusedBytes = 512 << 10;

std::size_t reused_bytes(const PhaseStep& step) {
  if (step.op->reads_sparsely) return 0;
  std::size_t bytes = step.split->sums ? step.call.output.bytes() : 0;
  for (std::size_t i = 0; i < step.call.inputs.size(); ++i) {
    if (!step.split->cut[i]) bytes += step.call.inputs[i].bytes();
  }
  return bytes;
}

/// Whether the step can take each tile of this input as soon as that is computed.
bool follows(const std::vector<PhaseStep>& steps, const PhaseStep& step, std::size_t input) {
  const PhaseStep::Source& source = step.sources[input];
  return source.is_whole && step.split && step.split->cut[input] && steps[source.step].split &&
         !steps[source.step].split->sums;
}

/// For each step, the rows of the batch that it belongs to, or 0 if tiles would not pay. A step can
/// have several rows for each of the batch's, as when it sees the pixels of images as rows.
std::vector<std::int64_t> batches_of(const std::vector<PhaseStep>& steps) {
  std::vector<std::int64_t> batches(steps.size());
  std::map<std::int64_t, double> costs;
  for (std::size_t id = 0; id < steps.size(); ++id) {
    const PhaseStep& step = steps[id];
    if (!step.split) continue;
    batches[id] = step.split->rows;
    for (std::size_t i = 0; i < step.sources.size(); ++i) {
      const std::int64_t theirs = follows(steps, step, i) ? batches[step.sources[i].step] : 0;
      if (theirs > 1 && batches[id] % theirs == 0) batches[id] = theirs;
    }
    costs[batches[id]] += cost_of(step);
  }
  for (std::int64_t& batch : batches) {
    if (batch == 1 || costs[batch] < kLeastCost) batch = 0;
  }
  return batches;
}

/// How many turns before the end each step comes. Regions have the odd turns, and other steps the
/// even ones. Each is as late as it can be, which brings a forward pass to its backward pass.
std::vector<int> turns_of(const std::vector<PhaseStep>& steps,
                          const std::vector<std::int64_t>& batches) {
  std::vector<int> turns(steps.size());
  for (auto id = std::ssize(steps) - 1; id >= 0; --id) {
    if ((turns[id] % 2 == 1) != (batches[id] > 0)) ++turns[id];
    for (std::size_t i = 0; i < steps[id].sources.size(); ++i) {
      const int source = steps[id].sources[i].step;
      if (source < 0) continue;
      const bool shares_turn =
          batches[source] == batches[id] && (batches[id] == 0 || follows(steps, steps[id], i));
      turns[source] = std::max(turns[source], turns[id] + (shares_turn ? 0 : 1));
    }
  }
  return turns;
}

}  // namespace

void Region::choose_tiles(std::int64_t calls) {
  const auto divided = [](std::int64_t whole, std::int64_t by) { return (whole + by - 1) / by; };
  // Each shard has its own sums to be added, so their number grows more slowly than the work.
  const auto worth = static_cast<std::uint64_t>(2 * std::sqrt(cost / kLeastCost));
  // Each also packs the weights for itself, which must stay small beside its products.
  const auto affordable = static_cast<std::uint64_t>(
      std::max(cost / (kCostForEachReusedByte * static_cast<double>(reused_bytes + 1)), 2.0));
  const std::int64_t wanted =
      std::min<std::int64_t>(std::bit_floor(std::min(worth, affordable)), SharedWork::kMostParts);
  const auto rows_in = [&](std::size_t bytes) {
    return static_cast<std::int64_t>(bytes / std::max<std::size_t>(row_bytes, 1));
  };
  const bool small =
      4 * reused_bytes < kSmallTileBytes &&
      rows_in(kSmallTileBytes) >= std::max<std::int64_t>(kRowsForEachCall * calls, 32);
  const std::int64_t fitting =
      rows_in(small ? kSmallTileBytes : std::max(kTileBytes, 4 * reused_bytes));
  const std::int64_t shard_rows = divided(rows, wanted);
  tile_rows = divided(shard_rows, divided(shard_rows, std::max<std::int64_t>(fitting, 1)));
  if (tile_rows > 32) tile_rows = std::min(divided(tile_rows, 16) * 16, rows);  // whole vectors
  shards = static_cast<int>(std::min(wanted, divided(rows, tile_rows)));
}

std::vector<int> find_regions(std::vector<PhaseStep>& steps) {
  for (PhaseStep& step : steps) {
    if (step.call.output.dtype != DType::f64) step.split = row_split(step.op->def, step.call);
    if (step.split && reused_bytes(step) > kMostReusedBytes) step.split.reset();
  }
  const std::vector<std::int64_t> batches = batches_of(steps);
  const std::vector<int> turns = turns_of(steps, batches);
  const auto place_of = [&](int id) { return std::pair(-turns[id], batches[id]); };
  std::vector<int> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, place_of);

  std::map<std::pair<int, std::int64_t>, std::shared_ptr<Region>> regions;
  for (const int id : order) {
    if (batches[id] == 0) continue;
    std::shared_ptr<Region>& region = regions[place_of(id)];
    if (!region) region = std::make_shared<Region>(Region{.rows = batches[id]});
    region->cost += cost_of(steps[id]);
    region->reused_bytes += reused_bytes(steps[id]);
    steps[id].region = region;
  }
  for (PhaseStep& step : steps) {
    if (step.region && step.region->cost < kLeastCost) step.region.reset();
  }
  return order;
}

}  // namespace troupe

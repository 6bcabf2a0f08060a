#include "binary_weights.h"

#include <utility>
#include "binary_math.h"

namespace troupe {

std::set<std::size_t> exactly_read(const Trace& trace) {
  std::set<std::size_t> offsets;
  for (const Node& node : trace.nodes()) {
    if (node.op == nullptr || node.op->def.name == "stop_gradient") continue;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Node& source = trace.source_of(node.inputs[i]);
      if (source.kind != Node::Kind::state || source.name != Layout::kWeights) continue;
      if (std::cmp_not_equal(i, node.op->binarized_input)) offsets.insert(source.offset);
    }
  }
  return offsets;
}

PackedWeights PackedWeights::of(std::span<const float> weights, std::int64_t filters) {
  std::vector<double> scales(filters);
  math::find_scales(weights, std::span(scales));
  PackedWeights packed{std::vector<std::uint8_t>(math::packed_bytes(std::ssize(weights))),
                       {scales.begin(), scales.end()}};
  for (std::size_t i = 0; i < weights.size(); ++i)
    packed.signs[i / 8] |= (weights[i] < 0 ? 1 : 0) << i % 8;
  return packed;
}

void PackedWeights::unpack(std::span<float> weights) const {
  for (std::int64_t i = 0; i < std::ssize(weights);) {
    for (const float scale : scales) {
      weights[i] = math::unpacked(signs.data(), i, scale);
      ++i;
    }
  }
}

}  // namespace troupe

#include "batch_memory.h"

#include "spec_json.h"

namespace troupe {

BatchMemory::BatchMemory(const EnvSpec& spec, int count) : randoms_(count), outcomes_(count) {
  for (const TensorType& leaf : leaf_types(spec.observation)) {
    fields_.push_back(add_buffer({leaf.dtype, {count, leaf.size()}}));
  }
  if (const auto size = static_cast<std::int64_t>(mask_size(spec)); size > 0) {
    mask_ = add_buffer({DType::u8, {count, size}});
  }
}

Observation::Buffer BatchMemory::add_buffer(const TensorType& type) {
  return {type.dtype, static_cast<std::size_t>(type.shape[1]),
          storage_.emplace_back(type).bytes.data()};
}

Action BatchMemory::action(int env) {
  const auto row = [&]<class T>(const std::vector<T>& all) {
    const std::size_t parts = all.size() / outcomes_.size();
    return std::span(all).subspan(env * parts, parts);
  };
  return {row(commands.choices), row(commands.values)};
}

}  // namespace troupe

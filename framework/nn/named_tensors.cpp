#include "named_tensors.h"

#include <fmt/core.h>

#include <algorithm>

#include "troupe/error.h"

namespace troupe {

const HostTensor& require_tensor(const NamedTensors& tensors, const std::string& name,
                                 const TensorType& type) {
  const auto found = tensors.find(name);
  if (found == tensors.end()) throw Error("it has no tensor " + name);
  const auto fits = [](std::int64_t size, std::int64_t wanted) {
    return wanted < 0 || size == wanted;
  };
  const TensorType& actual = found->second.type;
  if (actual.dtype != type.dtype || !std::ranges::equal(actual.shape, type.shape, fits)) {
    throw Error(
        fmt::format("its {} is {}, but {} is needed", name, to_string(actual), to_string(type)));
  }
  return found->second;
}

}  // namespace troupe

#pragma once

#include <cstring>
#include <map>
#include <string>

#include "host_tensor.h"

namespace troupe {

using NamedTensors = std::map<std::string, HostTensor, std::less<>>;

/// Returns the named tensor, or throws `Error` unless it has this type. A size of -1 matches any.
const HostTensor& require_tensor(const NamedTensors& tensors, const std::string& name,
                                 const TensorType& type);

template <class T>
HostTensor tensor_of(DType dtype, const std::vector<T>& values) {
  HostTensor tensor({dtype, {std::ssize(values)}});
  if (!values.empty()) std::memcpy(tensor.bytes.data(), values.data(), tensor.bytes.size());
  return tensor;
}

}  // namespace troupe

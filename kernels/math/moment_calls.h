// Turns the calls of the ops on moments into their bodies, for any device.
#pragma once

#include "moment_math.h"
#include "troupe/op.h"

namespace troupe::math {

/// The number of indices that a body has.
inline std::int64_t moments_in(const TensorType& type) { return type.size() / Moment::kSize; }

inline RowParts row_parts(const Call& call) {
  return {call.inputs[0].shape[0], call.inputs[0].shape[1], call.output.shape[0]};
}

template <class T>
MeasureMoments<T> measure_moments(const Call& call, const Operands& operands) {
  return {operands.in<T>(0), operands.out<Moment>(), row_parts(call)};
}

inline MergeMoments merge_moments(const Call& call, const Operands& operands) {
  return {operands.in<Moment>(0), operands.out<Moment>(), row_parts(call)};
}

inline ScaleMoments scale_moments(const Call& call, const Operands& operands) {
  return {operands.in<Moment>(0), operands.out<float>(), moments_in(call.inputs[0]),
          call.attributes.number("first"),
          static_cast<Scaling>(call.attributes.integer("scaling"))};
}

}  // namespace troupe::math

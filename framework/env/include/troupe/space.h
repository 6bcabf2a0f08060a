#pragma once

#include <string>
#include <utility>
#include <vector>

#include "troupe/tensor.h"

namespace troupe {

/// The set that observations or actions come from. The kinds are Gymnasium's.
class Space {
 public:
  enum class Kind : std::uint8_t { box, discrete, multi_discrete, multi_binary, dict, tuple };

  /// Each bound is one value for all elements, or one for each; it may be infinite.
  static Space box(Shape shape, std::vector<double> low, std::vector<double> high,
                   DType dtype = DType::f32);
  /// One i32 from `start` to `start + count - 1`.
  static Space discrete(std::int64_t count, std::int64_t start = 0);
  /// An i32 for each count. `starts` may be empty, for zeros.
  static Space multi_discrete(const std::vector<std::int64_t>& counts,
                              std::vector<std::int64_t> starts = {});
  /// Values of 0 or 1: u8 in an observation, i32 in an action.
  static Space multi_binary(Shape shape);
  /// For actions with both discrete and real parts. It is a flat f32 Box with the elements of all
  /// the parts, in which a choice is a whole number.
  static Space mixed(const std::vector<Space>& parts);
  static Space dict(const std::vector<std::pair<std::string, Space>>& parts);
  static Space tuple(const std::vector<Space>& parts);

  Kind kind() const { return kind_; }
  bool is_composite() const { return kind_ == Kind::dict || kind_ == Kind::tuple; }

  // These need a space that is not composite. The bounds are per element, and inclusive.
  const TensorType& type() const { return type_; }
  double low(std::int64_t element) const { return low_[low_.size() == 1 ? 0 : element]; }
  double high(std::int64_t element) const { return high_[high_.size() == 1 ? 0 : element]; }
  /// How many values each element can take; empty for a Box.
  std::vector<std::int64_t> counts() const;
  bool is_mixed() const { return !choices_.empty(); }
  /// How many values an element of a mixed Box can take. It is 0 for any other.
  std::int64_t choices(std::int64_t element) const { return is_mixed() ? choices_[element] : 0; }

  /// The keys of a Dict, or "0", "1", ... for a Tuple, and the spaces that go with them.
  const std::vector<std::string>& keys() const { return keys_; }
  const std::vector<Space>& parts() const { return parts_; }

 private:
  Space(Kind kind, TensorType type, std::vector<double> low, std::vector<double> high);

  Kind kind_;
  TensorType type_;
  std::vector<double> low_, high_;
  std::vector<std::int64_t> choices_;
  std::vector<std::string> keys_;
  std::vector<Space> parts_;
};

/// Describes a space, as in "Dict(image: Box(u8[84, 84, 1]), gear: Discrete(3, start -1))".
std::string to_string(const Space& space);

}  // namespace troupe

#include "troupe/space.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "text.h"
#include "troupe/error.h"

namespace troupe {

Space::Space(Kind kind, TensorType type, std::vector<double> low, std::vector<double> high)
    : kind_(kind), type_(std::move(type)), low_(std::move(low)), high_(std::move(high)) {
  if (is_composite()) return;
  const std::int64_t size = type_.size();
  const auto fits = [&](const std::vector<double>& bound) {
    return bound.size() == 1 || std::ssize(bound) == size;
  };
  if (size == 0 || !fits(low_) || !fits(high_)) {
    throw Error("a space of " + to_string(type_) +
                " needs at least one element, and one bound for all or one for each");
  }
  // Discrete values pass through f32 on their way into and out of a network.
  constexpr double kExactInF32 = 1 << 24;
  for (std::int64_t i = 0; i < std::max(std::ssize(low_), std::ssize(high_)); ++i) {
    const double from = this->low(i);
    const double to = this->high(i);
    if (!(from <= to)) throw Error(fmt::format("a space from {} to {} is empty", from, to));
    if (kind_ != Kind::box && std::max(-from, to) > kExactInF32) {
      throw Error("the values of a discrete space must lie within 2^24 of zero");
    }
  }
}

Space Space::box(Shape shape, std::vector<double> low, std::vector<double> high, DType dtype) {
  return {Kind::box, {dtype, std::move(shape)}, std::move(low), std::move(high)};
}

Space Space::discrete(std::int64_t count, std::int64_t start) {
  Space space = multi_discrete({count}, {start});
  space.kind_ = Kind::discrete;
  space.type_.shape = {};
  return space;
}

Space Space::multi_discrete(const std::vector<std::int64_t>& counts,
                            std::vector<std::int64_t> starts) {
  if (starts.empty()) starts.resize(counts.size());
  if (starts.size() != counts.size()) throw Error("a MultiDiscrete needs one start for each count");
  std::vector<double> low(starts.begin(), starts.end());
  std::vector<double> high = low;
  for (std::size_t i = 0; i < counts.size(); ++i) high[i] += static_cast<double>(counts[i] - 1);
  return {Kind::multi_discrete, {DType::i32, {std::ssize(counts)}}, low, high};
}

Space Space::multi_binary(Shape shape) {
  return {Kind::multi_binary, {DType::u8, std::move(shape)}, {0}, {1}};
}

Space Space::mixed(const std::vector<Space>& parts) {
  std::vector<double> low, high;
  std::vector<std::int64_t> choices;
  for (const Space& part : parts) {
    if (part.is_composite()) throw Error("a part of a mixed space cannot be a Dict or a Tuple");
    const std::vector<std::int64_t> counts = part.counts();
    for (std::int64_t i = 0; i < part.type().size(); ++i) {
      low.push_back(part.low(i));
      high.push_back(part.high(i));
      choices.push_back(counts.empty() ? part.choices(i) : counts[i]);
    }
  }
  if (const auto reals = std::ranges::count(choices, 0); reals == 0 || reals == std::ssize(choices))
    throw Error("a mixed space needs a discrete part and a real one");
  Space space = box({std::ssize(low)}, low, high);
  space.choices_ = choices;
  return space;
}

Space Space::dict(const std::vector<std::pair<std::string, Space>>& parts) {
  if (parts.empty()) throw Error("a Dict or Tuple space needs at least one part");
  Space space(Kind::dict, {}, {0}, {0});
  for (const auto& [key, part] : parts) {
    if (key.empty() || std::ranges::count(space.keys_, key) > 0) {
      throw Error("the key \"" + key + "\" of a Dict space is empty or there twice");
    }
    space.keys_.push_back(key);
    space.parts_.push_back(part);
  }
  return space;
}

Space Space::tuple(const std::vector<Space>& parts) {
  std::vector<std::pair<std::string, Space>> numbered;
  numbered.reserve(parts.size());
  for (const Space& part : parts) numbered.emplace_back(std::to_string(numbered.size()), part);
  Space space = dict(numbered);
  space.kind_ = Kind::tuple;
  return space;
}

std::vector<std::int64_t> Space::counts() const {
  std::vector<std::int64_t> counts(kind_ == Kind::box || is_composite() ? 0 : type_.size());
  for (std::int64_t i = 0; i < std::ssize(counts); ++i) {
    counts[i] = std::llround(high(i) - low(i)) + 1;
  }
  return counts;
}

std::string to_string(const Space& space) {
  using Kind = Space::Kind;
  if (space.is_mixed()) {
    std::vector<std::string> elements;
    for (std::int64_t i = 0; i < space.type().size(); ++i)
      elements.push_back(space.choices(i) > 0 ? fmt::format("Discrete({})", space.choices(i))
                                              : "real");
    return "Mixed(" + join(elements) + ")";
  }
  if (space.kind() == Kind::box) return "Box(" + to_string(space.type()) + ")";
  if (space.kind() == Kind::multi_binary)
    return "MultiBinary(" + to_string(space.type().shape) + ")";
  if (space.kind() == Kind::multi_discrete)
    return "MultiDiscrete(" + to_string(space.counts()) + ")";
  if (space.kind() == Kind::discrete) {
    const std::string start = space.low(0) == 0 ? "" : fmt::format(", start {}", space.low(0));
    return fmt::format("Discrete({}{})", space.counts()[0], start);
  }
  const bool named = space.kind() == Kind::dict;
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < space.parts().size(); ++i) {
    parts.push_back((named ? space.keys()[i] + ": " : "") + to_string(space.parts()[i]));
  }
  return (named ? "Dict(" : "Tuple(") + join(parts) + ")";
}

}  // namespace troupe

#include "example.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "text.h"
#include "troupe/error.h"

namespace troupe {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

// Example, Features and each kind of list have a single field.
constexpr protozero::pbf_tag_type kOnlyField = 1;
enum MapEntry : protozero::pbf_tag_type { kKey = 1, kValue = 2 };
enum ListKind : protozero::pbf_tag_type { kBytes = 1, kFloats = 2, kIntegers = 3 };
constexpr std::size_t kMostFeatures = 4096;
constexpr pbf_wire_type kDelimited = pbf_wire_type::length_delimited;

std::string_view text_of(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

[[noreturn]] void refuse_message() { throw Error("it is not a tf.train.Example"); }

/// What a feature turned out to hold.
struct Found {
  std::string describe() const {
    if (kind == kBytes && count == 1) return fmt::format("a string of {} bytes", text.size());
    return fmt::format("{} {}", count,
                       kind == kBytes      ? "strings"
                       : kind == kFloats   ? "floats"
                       : kind == kIntegers ? "integers"
                                           : "values");
  }

  protozero::pbf_tag_type kind = 0;
  std::int64_t count = 0;
  std::string_view text;
};

/// Calls `take(index, number)` for each number. Lists may be packed or not, and come in pieces.
template <class Take>
Found for_each_value(std::string_view feature, Take take) {
  Found found;
  for (pbf_reader kinds(feature.data(), feature.size()); kinds.next();) {
    if (kinds.wire_type() != kDelimited || kinds.tag() > kIntegers) {
      kinds.skip();
      continue;
    }
    if (kinds.tag() != found.kind) found = {kinds.tag()};
    for (pbf_reader list = kinds.get_message(); list.next(kOnlyField);) {
      const pbf_wire_type wire = list.wire_type();
      if (found.kind == kBytes && wire == kDelimited) {
        found.text = text_of(list);
        ++found.count;
      } else if (found.kind == kFloats && wire == kDelimited) {
        for (const float value : list.get_packed_float()) take(found.count++, value);
      } else if (found.kind == kIntegers && wire == kDelimited) {
        for (const std::int64_t value : list.get_packed_int64()) take(found.count++, value);
      } else if (found.kind == kFloats && wire == pbf_wire_type::fixed32) {
        take(found.count++, list.get_float());
      } else if (found.kind == kIntegers && wire == pbf_wire_type::varint) {
        take(found.count++, list.get_int64());
      } else {
        refuse_message();
      }
    }
  }
  return found;
}

template <class To, class From>
bool fits(From value) {
  if constexpr (std::is_floating_point_v<To>) {
    return true;
  } else if constexpr (std::is_floating_point_v<From>) {
    return std::abs(value) < 0x1p62F && value == std::floor(value) &&
           fits<To>(static_cast<std::int64_t>(value));
  } else {
    return value >= std::numeric_limits<To>::min() && value <= std::numeric_limits<To>::max();
  }
}

}  // namespace

void ExampleBuilder::add(std::string_view name, const TensorType& type, const void* values) {
  pbf_writer features(features_);
  pbf_writer entry(features, kOnlyField);
  entry.add_string(kKey, name.data(), name.size());
  pbf_writer feature(entry, kValue);
  with_type(type.dtype, [&]<class T>(T) {
    const auto* first = static_cast<const T*>(values);
    if constexpr (std::is_same_v<T, std::uint8_t>) {
      pbf_writer(feature, kBytes)
          .add_bytes(kOnlyField, static_cast<const char*>(values), type.bytes());
    } else if constexpr (std::is_floating_point_v<T>) {
      const std::vector<float> reals(first, first + type.size());
      pbf_writer(feature, kFloats).add_packed_float(kOnlyField, reals.begin(), reals.end());
    } else {
      const std::vector<std::int64_t> integers(first, first + type.size());
      pbf_writer(feature, kIntegers).add_packed_int64(kOnlyField, integers.begin(), integers.end());
    }
  });
}

std::string ExampleBuilder::finish() {
  std::string message;
  pbf_writer(message).add_message(kOnlyField, features_);
  features_.clear();
  return message;
}

void ExampleView::parse(std::string_view message) try {
  features_.clear();
  for (pbf_reader example(message.data(), message.size()); example.next(kOnlyField, kDelimited);) {
    for (pbf_reader features = example.get_message(); features.next(kOnlyField, kDelimited);) {
      if (features_.size() == kMostFeatures)
        throw Error(fmt::format("it has over {} features", kMostFeatures));
      Feature& feature = features_.emplace_back();
      for (pbf_reader entry = features.get_message(); entry.next();) {
        if (entry.wire_type() != kDelimited || entry.tag() > kValue) {
          entry.skip();
        } else {
          std::string_view& part = entry.tag() == kKey ? feature.name : feature.content;
          part = text_of(entry);
        }
      }
    }
  }
} catch (const protozero::exception&) {
  refuse_message();
}

/// Of two with one name, the later holds.
const ExampleView::Feature* ExampleView::find(std::string_view name) const {
  const auto found = std::ranges::find(features_.rbegin(), features_.rend(), name, &Feature::name);
  return found == features_.rend() ? nullptr : &*found;
}

bool ExampleView::has(std::string_view name) const { return find(name) != nullptr; }

void ExampleView::read(std::string_view name, const TensorType& type, void* to) const try {
  const Feature* feature = find(name);
  if (feature == nullptr) {
    constexpr std::size_t kMostShown = 40;
    std::vector<std::string> names;
    for (const Feature& other :
         std::span(features_).first(std::min(features_.size(), kMostShown))) {
      names.emplace_back(other.name.substr(0, 2 * kMostShown));
    }
    std::ranges::sort(names);
    if (names.empty()) throw Error("it has no features; a SequenceExample cannot be read");
    throw Error(fmt::format("it has no feature \"{}\", but only {}; data.features maps other names",
                            name, join(names)));
  }
  const std::int64_t size = type.size();
  with_type(type.dtype, [&]<class T>(T) {
    const auto take = [&](std::int64_t index, auto value) {
      if (!fits<T>(value)) {
        throw Error(fmt::format("its feature \"{}\" holds {}, but {} is expected", name, value,
                                to_string(type)));
      }
      if (index < size) static_cast<T*>(to)[index] = static_cast<T>(value);
    };
    const Found found = for_each_value(feature->content, take);
    const std::size_t raw_bytes = found.kind == kBytes && found.count == 1 ? found.text.size() : 0;
    if (raw_bytes == size * sizeof(T)) {
      std::memcpy(to, found.text.data(), raw_bytes);
    } else if (raw_bytes == size * sizeof(double) && sizeof(T) == 4) {  // NumPy's default widths
      for (std::int64_t i = 0; i < size; ++i) {
        std::conditional_t<std::is_floating_point_v<T>, double, std::int64_t> wide = 0;
        std::memcpy(&wide, &found.text[i * sizeof wide], sizeof wide);
        take(i, wide);
      }
    } else if (found.kind == kBytes || found.count != size) {
      throw Error(fmt::format(
          "its feature \"{}\" holds {}, but {} is expected: a list of {}, or {} raw bytes{}", name,
          found.describe(), to_string(type), size, type.bytes(),
          found.kind == kBytes ? " (no encoded image or serialized tensor)" : ""));
    }
  });
} catch (const protozero::exception&) {
  refuse_message();
}

}  // namespace troupe

#include "frozen_policy.h"

#include <algorithm>
#include <bit>
#include <boost/crc.hpp>

#include "troupe/bytes.h"

namespace troupe {
namespace {

static_assert(std::endian::native == std::endian::little, "the file is little-endian");
constexpr std::uint32_t kPolicyVersion = 2;

std::uint32_t checksum_of(std::span<const std::byte> bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

/// The order of the members in the file, for both directions. `T` is const when writing.
template <class Stream, class T>
void members_of(Stream& stream, T& value) {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Plain, TensorType>) {
    stream(value.dtype, value.shape);
  } else if constexpr (std::is_same_v<Plain, FrozenPolicy::Node>) {
    stream(value.type, value.op, value.inputs, value.attributes, value.data);
  } else if constexpr (std::is_same_v<Plain, FrozenPolicy::Field>) {
    stream(value.name, value.frame, value.low, value.high, value.node);
  } else {
    stream(value.nodes, value.fields, value.memories, value.frames, value.action_counts, value.mask,
           value.first, value.action);
  }
}

template <class T>
concept HasMembers = std::is_same_v<T, TensorType> || std::is_same_v<T, FrozenPolicy::Node> ||
    std::is_same_v<T, FrozenPolicy::Field>;

struct PolicyWriter {
  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

  template <class T>
  void put(const T& value) {
    bytes.write(value);
  }
  template <HasMembers T>
  void put(const T& value) {
    members_of(*this, value);
  }
  template <HasMembers T>
  void put(const std::vector<T>& values) {
    put(std::uint64_t{values.size()});
    for (const T& value : values) put(value);
  }
  void put(const std::string& text) { put(std::vector<char>(text.begin(), text.end())); }
  void put(const Attributes& attributes) {
    put(std::uint64_t{attributes.all().size()});
    for (const auto& [name, value] : attributes.all()) {
      (*this)(name, static_cast<std::uint8_t>(value.index()));
      std::visit([this](const auto& held) { put(held); }, value);
    }
  }

  ByteWriter bytes;
};

struct PolicyReader {
  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }
  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

  template <class T>
  void get(T& value) {
    bytes.read(value);
  }
  template <HasMembers T>
  void get(T& value) {
    members_of(*this, value);
  }
  template <HasMembers T>
  void get(std::vector<T>& values) {
    for (auto left = next<std::uint64_t>(); left > 0; --left) get(values.emplace_back());
  }
  void get(DType& dtype) {
    bytes.read(dtype);
    if (dtype > DType::i64) throw Error("it has an unknown element type");
  }
  void get(std::string& text) {
    const auto letters = next<std::vector<char>>();
    text.assign(letters.begin(), letters.end());
  }
  void get(Attributes& attributes) {
    Attributes::Map all;
    for (auto left = next<std::uint64_t>(); left > 0; --left) {
      Attributes::Value& value = all[next<std::string>()];
      switch (next<std::uint8_t>()) {
        case 0:
          value = next<std::int64_t>();
          break;
        case 1:
          value = next<double>();
          break;
        case 2:
          value = next<std::string>();
          break;
        case 3:
          value = next<Shape>();
          break;
        default:
          throw Error("it has an unknown kind of attribute");
      }
    }
    attributes = Attributes(std::move(all));
  }

  ByteReader bytes;
};

}  // namespace

std::string write_policy_file(const FrozenPolicy& policy) {
  const auto signature = std::as_bytes(std::span(kPolicySignature));
  std::vector<std::byte> file(signature.begin(), signature.end());
  PolicyWriter writer{ByteWriter(file)};
  writer(kPolicyVersion);
  members_of(writer, policy);
  writer(policy.sampled_action, policy.temperature, policy.noise, policy.outputs);
  writer(checksum_of(file));
  return {reinterpret_cast<const char*>(file.data()), file.size()};
}

FrozenPolicy read_policy_file(std::span<const std::byte> file) {
  const auto signature = std::as_bytes(std::span(kPolicySignature));
  if (file.size() < signature.size() + 8 ||
      !std::ranges::equal(file.first(signature.size()), signature)) {
    throw Error("it is not a policy file; troupe export RUN --policy FILE writes one");
  }
  const auto content = file.first(file.size() - sizeof(std::uint32_t));
  if (PolicyReader{ByteReader(file.subspan(content.size()))}.next<std::uint32_t>() !=
      checksum_of(content)) {
    throw Error("it is damaged or cut short: its checksum does not match");
  }
  PolicyReader reader{ByteReader(content.subspan(signature.size()))};
  const auto version = reader.next<std::uint32_t>();
  if (version < 1 || version > kPolicyVersion) {
    throw Error("it has format version " + std::to_string(version) +
                ", but this library reads up to " + std::to_string(kPolicyVersion) +
                "; use a newer one");
  }
  FrozenPolicy policy;
  members_of(reader, policy);
  if (version > 1) reader(policy.sampled_action, policy.temperature, policy.noise, policy.outputs);
  if (policy.outputs.size() != kPolicyOutputs.size())
    throw Error("it lists too few or too many outputs");
  if (!reader.bytes.at_end()) throw Error("it goes on past its end");
  return policy;
}

}  // namespace troupe

#include "checkpoint_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "json.h"

namespace troupe {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors data is little-endian");

/// Every header starts like this, so the checksum lies at a fixed place and can cover the rest.
constexpr std::string_view kHeaderStart = R"({"__metadata__":{"checksum":"xxh3:)";
constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
constexpr std::size_t kDigits = 16;
constexpr std::size_t kChecksumAt = kLengthBytes + kHeaderStart.size();

std::string checksum_of(std::span<const std::string_view> pieces) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  XXH3_64bits_reset(state.get());
  for (const std::string_view piece : pieces) {
    XXH3_64bits_update(state.get(), piece.data(), piece.size());
  }
  return fmt::format("{:016x}", XXH3_64bits_digest(state.get()));
}

std::string safetensors_name(DType dtype) {
  std::string name(name_of(dtype));
  name[0] = static_cast<char>(std::toupper(name[0]));
  return name;
}

DType dtype_named(const std::string& name) {
  for (int i = 0; i <= static_cast<int>(DType::i64); ++i) {
    if (safetensors_name(static_cast<DType>(i)) == name) return static_cast<DType>(i);
  }
  throw DamagedCheckpoint("it has the unknown element type " + name);
}

bool is_finite(const HostTensor& tensor) {
  return !is_real(tensor.type.dtype) || with_type(tensor.type.dtype, [&]<class T>(T) {
    return std::ranges::all_of(tensor.as<T>(), [](T x) { return std::isfinite(x); });
  });
}

HostTensor read_tensor(const Json& entry, std::string_view data) {
  TensorType type{dtype_named(entry.at("dtype").get<std::string>()),
                  entry.at("shape").get<Shape>()};
  const auto begin = entry.at("data_offsets").at(0).get<std::size_t>();
  const auto end = entry.at("data_offsets").at(1).get<std::size_t>();
  if (begin > end || end > data.size() || end - begin != type.bytes()) {
    throw DamagedCheckpoint("a tensor does not fit its place");
  }
  HostTensor tensor(std::move(type));
  if (end > begin) std::memcpy(tensor.bytes.data(), &data[begin], end - begin);
  return tensor;
}

/// Gives the header and the data of a file that is as it was written.
std::pair<std::string_view, std::string_view> verify(std::string& bytes) {
  if (bytes.size() < kChecksumAt + kDigits ||
      bytes.compare(kLengthBytes, kHeaderStart.size(), kHeaderStart) != 0) {
    throw DamagedCheckpoint("it does not start as a checkpoint does");
  }
  const std::string stated = bytes.substr(kChecksumAt, kDigits);
  bytes.replace(kChecksumAt, kDigits, kDigits, '0');
  const std::string_view all = bytes;
  if (checksum_of({&all, 1}) != stated) throw DamagedCheckpoint("its checksum does not match");
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  if (length > all.size() - kLengthBytes) throw DamagedCheckpoint("its header passes its end");
  return {all.substr(kLengthBytes, length), all.substr(kLengthBytes + length)};
}

}  // namespace

Path write_checkpoint(const Folder& folder, const Path& file, const Checkpoint& checkpoint,
                      const CodeDigests& code) {
  Json header;
  Json& metadata = header["__metadata__"];
  metadata["checksum"] = "xxh3:" + std::string(kDigits, '0');
  metadata["format_version"] = std::to_string(Checkpoint::kFormatVersion);
  metadata["steps"] = std::to_string(checkpoint.steps);
  metadata["seconds"] = Json(checkpoint.seconds).dump();
  if (checkpoint.score) metadata["score"] = Json(*checkpoint.score).dump();
  if (!code.empty()) metadata["code"] = json_text(code);
  metadata["config"] = checkpoint.config;

  // The widest elements come first, which aligns every tensor for readers that map the file.
  std::vector<std::string_view> pieces(1);
  std::size_t offset = 0;
  for (const std::size_t width : {8, 4, 2, 1}) {
    for (const auto& [name, tensor] : checkpoint.tensors) {
      if (size_of(tensor.type.dtype) != width) continue;
      if (!is_finite(tensor)) {
        throw Error(fmt::format("training diverged: {} is not finite, so {} is left as it was",
                                name, (folder.path() / file).string()));
      }
      Json& entry = header[name];
      entry["dtype"] = safetensors_name(tensor.type.dtype);
      entry["shape"] = tensor.type.shape;
      entry["data_offsets"] = std::array{offset, offset + tensor.bytes.size()};
      pieces.emplace_back(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size());
      offset += tensor.bytes.size();
    }
  }

  std::string front = std::string(kLengthBytes, '\0') + header.dump();
  front.resize(align_up(front.size(), 8), ' ');
  const std::uint64_t length = front.size() - kLengthBytes;
  std::memcpy(front.data(), &length, kLengthBytes);
  pieces[0] = front;
  std::ranges::copy(checksum_of(pieces), &front[kChecksumAt]);
  return folder.write_partial(file, pieces);
}

Checkpoint read_checkpoint(const Path& path) { return read_checkpoint(File(path, O_RDONLY)); }

Checkpoint read_checkpoint(const File& file) {
  const Path& path = file.path();
  std::string bytes = file.read_all();
  int version = 0;
  try {
    const auto [text, data] = verify(bytes);
    const Json header = Json::parse(text);
    const Json& metadata = header.at("__metadata__");
    const auto parsed = [&](const char* key) {
      return Json::parse(metadata.at(key).get<std::string>());
    };
    version = parsed("format_version").get<int>();
    if (version == Checkpoint::kFormatVersion) {
      Checkpoint checkpoint{.config = metadata.at("config").get<std::string>(),
                            .steps = parsed("steps").get<std::int64_t>(),
                            .seconds = parsed("seconds").get<double>()};
      if (metadata.contains("score")) checkpoint.score = parsed("score").get<double>();
      if (metadata.contains("code")) checkpoint.code = parsed("code").get<CodeDigests>();
      for (auto entry = header.begin(); entry != header.end(); ++entry) {
        if (&*entry != &metadata) checkpoint.tensors[entry.key()] = read_tensor(*entry, data);
      }
      return checkpoint;
    }
  } catch (const std::exception& error) {
    throw DamagedCheckpoint(fmt::format("{} is damaged: {}", path.string(), error.what()));
  }
  throw Error(
      fmt::format("{} has format version {}, but this Troupe reads up to {}; use a newer one",
                  path.string(), version, Checkpoint::kFormatVersion));
}

}  // namespace troupe

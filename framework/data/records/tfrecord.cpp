#include "tfrecord.h"

#include <fmt/core.h>
#include <isa-l/crc.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "troupe/error.h"

namespace troupe {
namespace {

static_assert(std::endian::native == std::endian::little, "records are little-endian");
constexpr std::size_t kLengthBytes = 8;
constexpr std::size_t kSumBytes = 4;
constexpr std::size_t kHeaderBytes = kLengthBytes + kSumBytes;

/// TensorFlow's masked CRC-32C.
std::uint32_t masked_sum(const char* bytes, std::size_t size) {
  const std::uint32_t sum = ~crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes)),
                                         static_cast<int>(size), ~0U);
  return std::rotr(sum, 15) + 0xa282ead8;
}

bool is_followed_by_its_sum(const char* bytes, std::size_t size) {
  const std::uint32_t sum = masked_sum(bytes, size);
  return std::memcmp(&sum, bytes + size, kSumBytes) == 0;
}

void append_with_sum(std::string& file, const char* bytes, std::size_t size) {
  const std::uint32_t sum = masked_sum(bytes, size);
  file.append(bytes, size).append(reinterpret_cast<const char*>(&sum), kSumBytes);
}

bool starts_compressed(const char* bytes) {
  const unsigned first = static_cast<unsigned char>(bytes[0]);
  const unsigned both = first << 8 | static_cast<unsigned char>(bytes[1]);
  return both == 0x1f8b || (first == 0x78 && both % 31 == 0);
}

}  // namespace

void append_record(std::string& file, std::string_view payload) {
  const std::uint64_t length = payload.size();
  append_with_sum(file, reinterpret_cast<const char*>(&length), kLengthBytes);
  append_with_sum(file, payload.data(), payload.size());
}

TfRecordReader::TfRecordReader(std::string path) : path_(std::move(path)) {
  try {
    source_ = open_file(path_);
    end_ = source_->read(buffer_);
    // A plain file can start like a compressed one, by the length of its first record.
    const bool plain = end_ >= kHeaderBytes && is_followed_by_its_sum(buffer_.data(), kLengthBytes);
    compressed_ = !plain && end_ >= 2 && starts_compressed(buffer_.data());
    if (!compressed_) return;
    source_ = decompressed(open_file(path_));
    end_ = 0;
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {}: {}", path_, error.what()));
  }
}

void TfRecordReader::fail(std::string_view problem) const {
  throw Error(fmt::format("{}: the record at byte {}{}: {}", path_, offset_,
                          compressed_ ? " of the uncompressed data" : "", problem));
}

bool TfRecordReader::fill(std::size_t bytes) {
  while (end_ - begin_ < bytes) {
    if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    if (end_ == buffer_.size()) buffer_.resize(std::min(2 * end_, bytes));
    try {
      const std::size_t count = source_->read(std::span(buffer_).subspan(end_));
      if (count == 0) return false;
      end_ += count;
    } catch (const Error& error) {
      fail(error.what());
    }
  }
  return true;
}

std::optional<std::string_view> TfRecordReader::next() {
  offset_ += current_bytes_;
  begin_ += std::exchange(current_bytes_, 0);
  if (!fill(kHeaderBytes)) {
    if (begin_ == end_) return std::nullopt;
    fail("the file ends within its header");
  }
  if (!is_followed_by_its_sum(&buffer_[begin_], kLengthBytes)) {
    fail(offset_ == 0 ? "its length fails the checksum; this may not be a TFRecord file"
                      : "its length fails the checksum");
  }
  std::uint64_t length = 0;
  std::memcpy(&length, &buffer_[begin_], kLengthBytes);
  if (length > kLongestRecord)
    fail(fmt::format("it announces {} bytes, and the limit is {} MiB", length,
                     kLongestRecord >> 20));
  if (!fill(kHeaderBytes + length + kSumBytes)) {
    fail(fmt::format("it announces {} bytes, but the file ends after {}", length,
                     end_ - begin_ - kHeaderBytes));
  }
  const char* payload = &buffer_[begin_ + kHeaderBytes];
  if (!is_followed_by_its_sum(payload, length)) fail("its content fails the checksum");
  current_bytes_ = kHeaderBytes + length + kSumBytes;
  return std::string_view(payload, length);
}

}  // namespace troupe

// TFRecord files. A record is its length, a checksum of that, its payload, and a checksum of that.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "byte_source.h"

namespace troupe {

void append_record(std::string& file, std::string_view payload);

/// Reads a file that is plain, gzip or zlib; its content tells which.
class TfRecordReader {
 public:
  static constexpr std::uint64_t kLongestRecord = 256 << 20;

  explicit TfRecordReader(std::string path);

  /// The next payload, valid until the next call, or nothing at the end of the file.
  std::optional<std::string_view> next();
  /// Throws `Error` with the file, the offset of the current record, and the problem.
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  /// Whether this many bytes are at hand. The buffer grows only as they really arrive.
  bool fill(std::size_t bytes);

  std::string path_;
  std::unique_ptr<ByteSource> source_;
  bool compressed_ = false;
  std::vector<char> buffer_ = std::vector<char>(1 << 16);
  std::size_t begin_ = 0, end_ = 0;  ///< The current record and what follows it, in the buffer.
  std::size_t current_bytes_ = 0;
  std::uint64_t offset_ = 0;
};

}  // namespace troupe

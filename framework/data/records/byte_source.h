#pragma once

#include <memory>
#include <span>
#include <string>

namespace troupe {

/// The bytes of a file, in order.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// Gives how many bytes it put there, which is 0 only at the end. Throws `Error`.
  virtual std::size_t read(std::span<char> to) = 0;
};

/// Throws `Error` unless `path` is an ordinary file that can be read.
std::unique_ptr<ByteSource> open_file(const std::string& path);

/// The content of a gzip or zlib stream, or of several end to end.
std::unique_ptr<ByteSource> decompressed(std::unique_ptr<ByteSource> source);

/// One gzip stream. Several, end to end, are a gzip file too.
std::string gzip(std::string_view bytes);

}  // namespace troupe

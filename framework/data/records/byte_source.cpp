#include "byte_source.h"

#include <zlib.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "troupe/error.h"

namespace troupe {
namespace {

class FileSource final : public ByteSource {
 public:
  explicit FileSource(const std::string& path) {
    std::error_code unknown;  // a pipe would make the opening wait for ever
    if (std::filesystem::exists(path, unknown) &&
        !std::filesystem::is_regular_file(path, unknown)) {
      throw Error("it is not an ordinary file; for those in a folder, add /*");
    }
    file_.reset(std::fopen(path.c_str(), "rbe"));
    if (!file_) throw Error(std::generic_category().message(errno));
  }

  std::size_t read(std::span<char> to) override {
    const std::size_t count = std::fread(to.data(), 1, to.size(), file_.get());
    if (std::ferror(file_.get()) != 0) throw Error(std::generic_category().message(errno));
    return count;
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

class Inflater final : public ByteSource {
 public:
  explicit Inflater(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {
    constexpr int kEitherHeader = 32;
    if (inflateInit2(&stream_, MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() override { inflateEnd(&stream_); }

  std::size_t read(std::span<char> to) override {
    stream_.next_out = reinterpret_cast<Bytef*>(to.data());
    stream_.avail_out = static_cast<uInt>(to.size());
    while (stream_.avail_out == to.size()) {
      if (stream_.avail_in == 0) {
        stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
        stream_.avail_in = static_cast<uInt>(source_->read(input_));
      }
      if (stream_.avail_in == 0 && stream_.total_in == 0) return 0;
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_STREAM_END) inflateReset(&stream_);
      // What came out before a fault is given first, so that the fault is met at its own offset.
      if (status == Z_OK || status == Z_STREAM_END || stream_.avail_out < to.size()) continue;
      if (status == Z_BUF_ERROR) throw Error("the compressed data is cut short");
      throw Error(std::string("the compressed data is corrupt: ") +
                  (stream_.msg != nullptr ? stream_.msg : zError(status)));
    }
    return to.size() - stream_.avail_out;
  }

 private:
  std::unique_ptr<ByteSource> source_;
  z_stream stream_{};
  std::array<char, 1 << 16> input_{};
};

}  // namespace

std::unique_ptr<ByteSource> open_file(const std::string& path) {
  return std::make_unique<FileSource>(path);
}

std::unique_ptr<ByteSource> decompressed(std::unique_ptr<ByteSource> source) {
  return std::make_unique<Inflater>(std::move(source));
}

std::string gzip(std::string_view bytes) {
  constexpr int kGzipHeader = 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + kGzipHeader, 8,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  const int status = deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) throw Error("compressing failed");
  return packed;
}

}  // namespace troupe

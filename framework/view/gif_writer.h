#pragma once

#include <string>

#include "troupe/environment.h"

struct GifFileType;

namespace troupe {

constexpr std::string_view kGifSignature = "GIF8";

/// Makes a looping GIF. A frame holds only the pixels that changed, with a palette of its own.
class GifWriter {
 public:
  GifWriter(int width, int height);
  GifWriter(const GifWriter&) = delete;
  GifWriter& operator=(const GifWriter&) = delete;
  ~GifWriter();

  /// Throws `Error` if the picture has another size, or the file is over its limit.
  void add(const Picture& picture, int hundredths);
  std::string finish();

 private:
  std::string bytes_;
  GifFileType* gif_;
  std::vector<std::uint8_t> shown_;
};

}  // namespace troupe

#include "gif_writer.h"

#include <fmt/core.h>
#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <unordered_map>

namespace troupe {
namespace {

constexpr int kColours = 255, kUnchanged = 0;

void check_gif(int status) {
  if (status == GIF_ERROR) throw Error("cannot encode the GIF");
}

using Colour = std::array<int, 3>;

/// The pixels that changed, gathered into kinds that will share an entry of the palette.
struct Changes {
  struct Kind {
    void add(const Kind& other) {
      for (int channel = 0; channel < 3; ++channel) sum[channel] += other.sum[channel];
      count += other.count;
    }
    Colour mean() const {
      const auto level = [&](int channel) {
        return static_cast<int>((sum[channel] + count / 2) / std::max<std::int64_t>(count, 1));
      };
      return {level(0), level(1), level(2)};
    }

    std::array<std::int64_t, 3> sum{};
    std::int64_t count = 0;
  };

  /// Colours are alike if they agree in the bits of `mask`. Gives up beyond `most` kinds.
  bool gather(const std::vector<std::uint8_t>& rgb, int mask, std::size_t most) {
    std::unordered_map<int, int> known;
    kinds.clear();
    kind_of.clear();
    for (const int place : places) {
      const std::uint8_t* pixel = &rgb[std::size_t{3} * place];
      const int kind =
          known.try_emplace((pixel[0] << 16 | pixel[1] << 8 | pixel[2]) & mask, known.size())
              .first->second;
      if (known.size() > most) return false;
      kinds.resize(known.size());
      kinds[kind].add({{pixel[0], pixel[1], pixel[2]}, 1});
      kind_of.push_back(kind);
    }
    return true;
  }

  std::vector<int> places, kind_of;
  std::vector<Kind> kinds;
};

std::vector<Colour> means_of(const std::vector<Changes::Kind>& kinds,
                             const std::vector<GifByteType>& entries) {
  std::vector<Changes::Kind> merged(std::ranges::max(entries) + 1);
  for (std::size_t i = 0; i < kinds.size(); ++i) merged[entries[i]].add(kinds[i]);
  std::vector<Colour> means(merged.size());
  std::ranges::transform(merged, means.begin(), &Changes::Kind::mean);
  return means;
}

/// An entry for each kind: the library's median cut, which is coarse, and then rounds of k-means.
std::vector<GifByteType> cluster(const std::vector<Changes::Kind>& kinds) {
  std::array<std::vector<GifByteType>, 3> levels;
  for (const Changes::Kind& kind : kinds) {
    for (int channel = 0; channel < 3; ++channel) levels[channel].push_back(kind.mean()[channel]);
  }
  auto& [red, green, blue] = levels;
  std::vector<GifByteType> entries(kinds.size());
  std::array<GifColorType, kColours + 1> unused{};
  int size = kColours;
  check_gif(GifQuantizeBuffer(kinds.size(), 1, &size, red.data(), green.data(), blue.data(),
                              entries.data(), unused.data()));
  for (int round = 0; round < 4; ++round) {
    const std::vector<Colour> means = means_of(kinds, entries);
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      const Colour own = kinds[i].mean();
      int least = std::numeric_limits<int>::max();
      for (std::size_t entry = 0; entry < means.size(); ++entry) {
        const int r = means[entry][0] - own[0], g = means[entry][1] - own[1],
                  b = means[entry][2] - own[2];
        if (r * r + g * g + b * b >= least) continue;
        least = r * r + g * g + b * b;
        entries[i] = entry;
      }
    }
  }
  return entries;
}

/// Gives each kind its entry. The colours are exact unless there are too many.
std::vector<GifByteType> choose_entries(Changes& changes, const std::vector<std::uint8_t>& rgb) {
  if (!changes.gather(rgb, 0xffffff, kColours) && !changes.gather(rgb, 0xfcfcfc, 4096))
    changes.gather(rgb, 0xf8f8f8, 1 << 15);
  if (changes.kinds.size() > kColours) return cluster(changes.kinds);
  std::vector<GifByteType> entries(changes.kinds.size());
  std::iota(entries.begin(), entries.end(), 0);
  return entries;
}

}  // namespace

GifWriter::GifWriter(int width, int height)
    : gif_(EGifOpen(
          &bytes_,
          [](GifFileType* gif, const GifByteType* data, int size) {
            static_cast<std::string*>(gif->UserData)
                ->append(reinterpret_cast<const char*>(data), size);
            return size;
          },
          nullptr)) {
  if (gif_ == nullptr) throw std::bad_alloc();
  EGifSetGifVersion(gif_, true);
  check_gif(EGifPutScreenDesc(gif_, width, height, 8, 0, nullptr));
  constexpr std::array<GifByteType, 3> kForEver{1, 0, 0};
  check_gif(EGifPutExtensionLeader(gif_, APPLICATION_EXT_FUNC_CODE));
  check_gif(EGifPutExtensionBlock(gif_, 11, "NETSCAPE2.0"));
  check_gif(EGifPutExtensionBlock(gif_, kForEver.size(), kForEver.data()));
  check_gif(EGifPutExtensionTrailer(gif_));
}

GifWriter::~GifWriter() {
  if (gif_ != nullptr) EGifCloseFile(gif_, nullptr);
}

void GifWriter::add(const Picture& picture, int hundredths) {
  const int width = gif_->SWidth, height = gif_->SHeight;
  if (picture.width != width || picture.height != height) {
    throw Error(fmt::format("the environment's pictures changed from {}x{} to {}x{}", width, height,
                            picture.width, picture.height));
  }
  if (bytes_.size() > 1 << 30) throw Error("the GIF is over the limit of 1 GiB; lower --steps");

  Changes changes;
  int left = width - 1, right = 0;
  for (int place = 0; place < width * height; ++place) {
    const std::size_t at = std::size_t{3} * place;
    const bool must = shown_.empty() || (changes.places.empty() && place == width * height - 1);
    if (!must && std::equal(&shown_[at], &shown_[at] + 3, &picture.rgb[at])) continue;
    changes.places.push_back(place);
    left = std::min(left, place % width);
    right = std::max(right, place % width);
  }
  shown_ = picture.rgb;
  const std::vector<GifByteType> entries = choose_entries(changes, picture.rgb);
  std::vector<GifColorType> palette(1);
  for (const auto& [red, green, blue] : means_of(changes.kinds, entries)) {
    palette.push_back({static_cast<GifByteType>(red), static_cast<GifByteType>(green),
                       static_cast<GifByteType>(blue)});
  }
  const int top = changes.places.front() / width;
  const int columns = right - left + 1, rows = changes.places.back() / width - top + 1;
  std::vector<GifPixelType> window(static_cast<std::size_t>(columns) * rows, kUnchanged);
  for (std::size_t i = 0; i < changes.places.size(); ++i) {
    window[(changes.places[i] / width - top) * columns + changes.places[i] % width - left] =
        entries[changes.kind_of[i]] + 1;
  }

  const GraphicsControlBlock control{DISPOSE_DO_NOT, false, hundredths, kUnchanged};
  std::array<GifByteType, 4> block{};
  EGifGCBToExtension(&control, block.data());
  check_gif(EGifPutExtension(gif_, GRAPHICS_EXT_FUNC_CODE, block.size(), block.data()));
  const int bits = std::max(GifBitSize(static_cast<int>(palette.size())), 2);
  palette.resize(1 << bits);
  const ColorMapObject colours{1 << bits, bits, false, palette.data()};
  check_gif(EGifPutImageDesc(gif_, left, top, columns, rows, false, &colours));
  check_gif(EGifPutLine(gif_, window.data(), columns * rows));
}

std::string GifWriter::finish() {
  check_gif(EGifCloseFile(std::exchange(gif_, nullptr), nullptr));
  return std::move(bytes_);
}

}  // namespace troupe

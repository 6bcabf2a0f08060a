// Products of signs. Of n pairs, those that agree (XNOR) add 1 and the others take 1 away, so the
// sum is n - 2 popcount(a XOR b). A window leaves out the pixels of the padding, which count as 0.
//
// A word holds 16 signs, in the low four bits of each byte. One table look-up then counts a whole
// vector, which has a word for each of several filters.
#include "xnor.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "parallel.h"

namespace troupe::cpu {
namespace {

using Word = std::uint32_t;
using Words [[gnu::vector_size(sizeof(Floats))]] = Word;
constexpr Index kSignsInWord = 16;
constexpr Index kWordLanes = sizeof(Words) / sizeof(Word);
constexpr int kVectorsAtOnce = 4;
constexpr Index kMostCountsInByte = 255 / 4;

constexpr std::array<Word, kSignsInWord> kBitOfSign = [] {
  std::array<Word, kSignsInWord> bits{};
  for (int i = 0; i < kSignsInWord; ++i) bits.at(i) = Word{1} << (i / 4 * 8 + i % 4);
  return bits;
}();

/// The popcount of each byte.
Words byte_counts(Words bits) {
#ifdef __AVX2__
  const __m128i counts = _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
#endif
#if defined(__AVX512BW__)
  return Words(_mm512_shuffle_epi8(_mm512_broadcast_i32x4(counts), __m512i(bits)));
#elif defined(__AVX2__)
  return Words(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(counts), __m256i(bits)));
#else
  const Words pairs = bits - (bits >> 1 & 0x05050505);
  return (pairs & 0x03030303) + (pairs >> 2 & 0x03030303);
#endif
}

Words sum_of_bytes(Words bytes) {
  const Words halves = (bytes & 0x00ff00ff) + (bytes >> 8 & 0x00ff00ff);
  return (halves & 0xffff) + (halves >> 16);
}

template <class T>
Word word_of(const T* values, Index count) {
  Word word = 0;
#pragma GCC unroll 1  // or it is unrolled before it can be vectorised
  for (Index i = 0; i < count; ++i) word |= kBitOfSign[i] & -static_cast<Word>(values[i] < 0);
  return word;
}

template <class T>
class XnorConvolution {
 public:
  XnorConvolution(const Window& window, Index filters)
      : window_(window),
        filters_(filters),
        pixel_words_((window.channels + kSignsInWord - 1) / kSignsInWord),
        filter_words_(window.size * window.size * pixel_words_),
        image_words_(window.height * window.width * pixel_words_),
        blocks_((filters + kBlock - 1) / kBlock) {}

  std::size_t scratch_bytes() const {
    return (blocks_ * kBlock * filter_words_ + window_.images * image_words_) * sizeof(Word);
  }

  void operator()(const Operands& operands) const {
    const T* binarized = operands.in<T>(2);
    Word* weights = static_cast<Word*>(operands.scratch);
    Word* images = weights + blocks_ * kBlock * filter_words_;
    pack_weights(binarized, weights);
    const Index cost = window_.images * window_.positions() * filter_words_ * filters_ * 2;
    in_parallel(window_.images, cost, [&](Index begin, Index end) {
      pack_images(operands.in<T>(0), images, begin, end);
      for (Index first = 0; first < filters_; first += kBlock) {
        const Block block{weights + first * filter_words_, binarized + first,
                          std::min(kBlock, filters_ - first)};
        for (Index i = begin; i < end; ++i) {
          const Word* image = images + i * image_words_;
          T* to = operands.out<T>() + i * window_.positions() * filters_ + first;
          block.count > kBlock / 2 ? convolve<kVectorsAtOnce>(image, block, to)
                                   : convolve<kVectorsAtOnce / 2>(image, block, to);
        }
      }
    });
  }

 private:
  static constexpr Index kBlock = kVectorsAtOnce * kWordLanes;

  /// The filters that are worked on together.
  struct Block {
    const Word* weights;  ///< [filter words, kBlock]
    const T* first_row;   ///< The binarised filter's first row: the scales, with signs.
    Index count;
  };

  void pack_weights(const T* from, Word* weights) const {
    std::fill_n(weights, blocks_ * kBlock * filter_words_, 0);
    for (Index pixel = 0; pixel < window_.size * window_.size; ++pixel) {
      for (Index channel = 0; channel < window_.channels; ++channel, from += filters_) {
        const Word bit = kBitOfSign[channel % kSignsInWord];
        const Index word = pixel * pixel_words_ + channel / kSignsInWord;
        for (Index first = 0; first < filters_; first += kBlock) {
          Word* __restrict to = weights + first * filter_words_ + word * kBlock;
          const Index count = std::min(kBlock, filters_ - first);
          for (Index j = 0; j < count; ++j) to[j] |= bit & -static_cast<Word>(from[first + j] < 0);
        }
      }
    }
  }

  void pack_images(const T* from, Word* to, Index begin, Index end) const {
    const Index channels = window_.channels, whole = channels / kSignsInWord;
    from += begin * window_.image_size();
    to += begin * image_words_;
    for (Index left = (end - begin) * window_.height * window_.width; left > 0; --left) {
      for (Index i = 0; i < whole; ++i) *to++ = word_of(from + i * kSignsInWord, kSignsInWord);
      if (whole < pixel_words_)
        *to++ = word_of(from + whole * kSignsInWord, channels % kSignsInWord);
      from += channels;
    }
  }

  template <int kVectors>
  [[gnu::always_inline]] static void add_differences(const Word* signs, const Word* weights,
                                                     Index words, Words* differences) {
    for (Index first = 0; first < words; first += kMostCountsInByte) {
      Words bytes[kVectors] = {};
      for (Index i = first; i < std::min(first + kMostCountsInByte, words); ++i) {
        for (int v = 0; v < kVectors; ++v) {
          Words lanes;
          std::memcpy(&lanes, weights + i * kBlock + v * kWordLanes, sizeof lanes);
          bytes[v] += byte_counts(lanes ^ signs[i]);
        }
      }
      for (int v = 0; v < kVectors; ++v) differences[v] += sum_of_bytes(bytes[v]);
    }
  }

  template <int kVectors>
  void convolve(const Word* image, const Block& block, T* __restrict to) const {
    const Window w = window_;
    for (Index top = -w.padding; top + w.size <= w.height + w.padding; top += w.stride) {
      const Index first_y = std::max<Index>(top, 0), end_y = std::min(top + w.size, w.height);
      for (Index left = -w.padding; left + w.size <= w.width + w.padding; left += w.stride) {
        const Index x = std::max<Index>(left, 0), across = std::min(left + w.size, w.width) - x;
        Words differences[kVectors] = {};
        for (Index y = first_y; y < end_y; ++y) {
          add_differences<kVectors>(
              image + (y * w.width + x) * pixel_words_,
              block.weights + ((y - top) * w.size + x - left) * pixel_words_ * kBlock,
              across * pixel_words_, differences);
        }
        std::int32_t counts[kVectors * kWordLanes];
        std::memcpy(counts, differences, sizeof counts);
        const auto pairs = static_cast<std::int32_t>((end_y - first_y) * across * w.channels);
        for (Index j = 0; j < block.count; ++j) {
          to[j] = static_cast<T>(pairs - 2 * counts[j]) * std::abs(block.first_row[j]);
        }
        to += filters_;
      }
    }
  }

  Window window_;
  Index filters_;
  Index pixel_words_, filter_words_, image_words_;
  Index blocks_;
};

}  // namespace

template <class T>
Kernel bind_xnor_convolution(const Window& window, Index filters) {
  const XnorConvolution<T> kernel(window, filters);
  return {kernel, kernel.scratch_bytes()};
}

template Kernel bind_xnor_convolution<float>(const Window&, Index);
template Kernel bind_xnor_convolution<double>(const Window&, Index);

}  // namespace troupe::cpu

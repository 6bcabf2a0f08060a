// The fused steps within recurrent and pooling layers.
#pragma once

#include <algorithm>

#include "cuda/fused_steps.h"
#include "cuda/launch.cuh"

namespace troupe::cuda {

template <class Cell>
__device__ void perform(const CellStep<Cell>& fused, int index) {
  const int units = fused.units, row = index / units, column = index % units;
  const int width = Cell::kStateBlocks * units, carried = width - units;
  const bool reset = fused.resets[row] != 0;
  const auto sum = [&](int block) {
    const float given = fused.sums[(4 * row + block) * units + column];
    if (reset || block >= Cell::kFedBlocks) return given;
    return given + fused.recurrent_sums[(Cell::kFedBlocks * row + block) * units + column];
  };
  const float sums[] = {sum(0), sum(1), sum(2), sum(3)};
  const typename Cell::template Unit<float> unit(
      sums[0], sums[1], sums[2], sums[3],
      reset ? 0 : fused.before[row * fused.before_width + carried + column]);
  float* after = fused.after + row * fused.after_width + column;
  after[0] = unit.hidden();
  after[carried] = unit.carried;
  if (fused.after_width == width) return;
  for (int block = 0; block < 4; ++block) after[width + block * units] = sums[block];
}

template <class Cell>
__device__ void perform(const CellStepBack<Cell>& fused, int index) {
  const int units = fused.units, row = index / units, column = index % units;
  const int hidden = row * Cell::kStateBlocks * units + column;
  const int carried = hidden + (Cell::kStateBlocks - 1) * units;
  const auto at = [&](int block) { return (4 * row + block) * units + column; };
  const bool goes_on = fused.later_resets != nullptr && fused.later_resets[row] == 0;
  const typename Cell::template Unit<float> unit(fused.sums[at(0)], fused.sums[at(1)],
                                                 fused.sums[at(2)], fused.sums[at(3)],
                                                 fused.before[carried]);
  const auto gradients =
      unit.backward(fused.arriving[hidden] + (goes_on ? fused.to_hidden[index] : 0),
                    (Cell::kStateBlocks > 1 ? fused.arriving[carried] : 0) +
                        (goes_on ? fused.to_carried[index] : 0));
  for (int block = 0; block < 4; ++block) fused.to[at(block)] = gradients.sums[block];
  fused.to_carried[index] = gradients.carried;
}

template <int kLanes>
__device__ void perform(const FindPoolWinners<kLanes>& fused, int index) {
  const PoolWindow& window = fused.window;
  const auto [pixel, pack] = window.packs.split(index);
  const auto [line, out_x] = window.out_width.split(pixel);
  const auto [image, out_y] = window.out_height.split(line);
  const int top = out_y * window.stride.value() - window.padding;
  const int left = out_x * window.stride.value() - window.padding;
  const auto maxima = load<kLanes>(fused.maxima + index * kLanes);

  Pack<std::uint16_t, kLanes> winners;
  for (std::uint16_t& winner : winners.at) winner = 0xffff;
  // Backwards, so that the first to reach the maximum is written last.
  for (int y = std::min(top + window.size, window.height.value()); y-- > std::max(top, 0);) {
    for (int x = std::min(left + window.size, window.width.value()); x-- > std::max(left, 0);) {
      const int at = (image * window.height.value() + y) * window.width.value() + x;
      const auto values = load<kLanes>(fused.input + (at * window.packs.value() + pack) * kLanes);
      for (int i = 0; i < kLanes; ++i) {
        if (!(values.at[i] < maxima.at[i])) winners.at[i] = (y - top) * window.size + x - left;
      }
    }
  }
  store(fused.winners + index * kLanes, winners);
}

template <int kLanes>
__device__ void perform(const RewardPoolWinners<kLanes>& fused, int index) {
  const PoolWindow& window = fused.window;
  const auto [pixel, pack] = window.packs.split(index);
  const auto [line, x] = window.width.split(pixel);
  const auto [image, y] = window.height.split(line);
  // The last window that covers the pixel, and the pixel's place in it.
  const auto [last_y, first_row] = window.stride.split(y + window.padding);
  const auto [last_x, first_column] = window.stride.split(x + window.padding);
  const int stride = window.stride.value();

  Pack<float, kLanes> total{};
  for (int out_y = last_y, row = first_row; out_y >= 0 && row < window.size;
       --out_y, row += stride) {
    for (int out_x = last_x, column = first_column; out_x >= 0 && column < window.size;
         --out_x, column += stride) {
      if (out_y >= window.out_height.value() || out_x >= window.out_width.value()) continue;
      const int output =
          (image * window.out_height.value() + out_y) * window.out_width.value() + out_x;
      const int at = (output * window.packs.value() + pack) * kLanes;
      const auto winners = load<kLanes>(fused.winners + at);
      const auto gradient = load<kLanes>(fused.gradient + at);
      for (int i = 0; i < kLanes; ++i) {
        if (winners.at[i] == row * window.size + column) total.at[i] += gradient.at[i];
      }
    }
  }
  store(fused.to + index * kLanes, total);
}

}  // namespace troupe::cuda

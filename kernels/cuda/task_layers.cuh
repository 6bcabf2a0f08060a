// The tasks within LSTM and pooling layers. kernels/cpu/lstm.cpp gives the layout of the rows.
#pragma once

#include <algorithm>

#include "cuda/launch.cuh"
#include "cuda/tasks.h"

namespace troupe::cuda {

__device__ inline void perform(const LstmStep& task, int index) {
  const int row = index / task.units;
  const int hidden = index + row * task.units;
  const bool reset = task.resets[row] != 0;
  const auto sum = [&](int gate) {
    const int at = index + (3 * row + gate) * task.units;
    return task.sums[at] + (reset ? 0 : task.recurrent_sums[at]);
  };
  const math::LstmUnit<float> unit(sum(0), sum(1), sum(2), sum(3),
                                   reset ? 0 : task.before[hidden + task.units]);
  task.after[hidden] = unit.hidden();
  task.after[hidden + task.units] = unit.cell;
}

__device__ inline void perform(const LstmStepBack& task, int index) {
  const int row = index / task.units;
  const int hidden = index + row * task.units;
  const int cell = hidden + task.units;
  const auto gate = [&](int number) { return index + (3 * row + number) * task.units; };
  const bool goes_on = task.later_resets != nullptr && task.later_resets[row] == 0;
  const math::LstmUnit<float> unit(task.sums[gate(0)], task.sums[gate(1)], task.sums[gate(2)],
                                   task.sums[gate(3)], task.before[cell]);
  const auto gradients =
      unit.backward(task.arriving[hidden] + (goes_on ? task.to_hidden[index] : 0),
                    task.arriving[cell] + (goes_on ? task.to_cell[index] : 0));
  task.to[gate(0)] = gradients.input_sum;
  task.to[gate(1)] = gradients.forget_sum;
  task.to[gate(2)] = gradients.candidate_sum;
  task.to[gate(3)] = gradients.output_sum;
  task.to_cell[index] = gradients.cell_before;
}

template <int kLanes>
__device__ void perform(const FindPoolWinners<kLanes>& task, int index) {
  const PoolWindow& window = task.window;
  const auto [pixel, pack] = window.packs.split(index);
  const auto [line, out_x] = window.out_width.split(pixel);
  const auto [image, out_y] = window.out_height.split(line);
  const int top = out_y * window.stride.value() - window.padding;
  const int left = out_x * window.stride.value() - window.padding;
  const auto maxima = load<kLanes>(task.maxima + index * kLanes);

  Pack<std::uint16_t, kLanes> winners;
  for (std::uint16_t& winner : winners.at) winner = 0xffff;
  // Backwards, so that the first to reach the maximum is written last.
  for (int y = std::min(top + window.size, window.height.value()); y-- > std::max(top, 0);) {
    for (int x = std::min(left + window.size, window.width.value()); x-- > std::max(left, 0);) {
      const int at = (image * window.height.value() + y) * window.width.value() + x;
      const auto values = load<kLanes>(task.input + (at * window.packs.value() + pack) * kLanes);
      for (int i = 0; i < kLanes; ++i) {
        if (!(values.at[i] < maxima.at[i])) winners.at[i] = (y - top) * window.size + x - left;
      }
    }
  }
  store(task.winners + index * kLanes, winners);
}

template <int kLanes>
__device__ void perform(const RewardPoolWinners<kLanes>& task, int index) {
  const PoolWindow& window = task.window;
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
      const auto winners = load<kLanes>(task.winners + at);
      const auto gradient = load<kLanes>(task.gradient + at);
      for (int i = 0; i < kLanes; ++i) {
        if (winners.at[i] == row * window.size + column) total.at[i] += gradient.at[i];
      }
    }
  }
  store(task.to + index * kLanes, total);
}

}  // namespace troupe::cuda

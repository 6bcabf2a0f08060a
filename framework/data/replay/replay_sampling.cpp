// How transitions are drawn from a replay buffer.
#include <algorithm>
#include <cmath>

#include <utility>
#include "replay_buffer.h"
#include "rows.h"
#include "troupe/error.h"

namespace troupe {
namespace {

/// Keeps a transition whose error is 0 from never being drawn again.
constexpr double kLeastError = 1e-6;

/// Four frames of pixels, the usual case, in a loop that compiles to vector instructions.
[[gnu::optimize("tree-vectorize")]] void interleave_four(std::byte* __restrict to,
                                                         std::span<const std::byte* const> frames,
                                                         std::size_t offset, std::size_t count) {
  const std::byte* a = frames[0] + offset;
  const std::byte* b = frames[1] + offset;
  const std::byte* c = frames[2] + offset;
  const std::byte* d = frames[3] + offset;
  for (std::size_t i = 0; i < count; ++i) {
    to[4 * i] = a[i];
    to[4 * i + 1] = b[i];
    to[4 * i + 2] = c[i];
    to[4 * i + 3] = d[i];
  }
}

}  // namespace

/// Whether a step led to this record, and all the frames seen before that step are still here.
bool ReplayBuffer::is_whole(std::int64_t number) const {
  if (header(number).back == 0) return false;
  for (std::int64_t frame = 0; frame < env_->frame_stack; ++frame) {
    number -= header(number).back;
    if (number < log_.begin()) return false;
  }
  return true;
}

void ReplayBuffer::change_priority(std::size_t slot, float priority) {
  replaced_priorities_.emplace_back(slot, priorities_[slot]);
  priorities_.set(slot, priority);
}

std::int64_t ReplayBuffer::draw(std::int64_t share, Random& random) {
  constexpr int kMostTries = 10'000;
  if (!settings_.prioritized) {
    for (int tries = 0; tries < kMostTries && size() > 0; ++tries) {
      const std::int64_t number = log_.begin() + random.below(static_cast<int>(size()));
      if (is_whole(number)) return number;
    }
  }
  while (priorities_.total() > 0) {
    // A batch takes one draw from each of as many equal shares of the total.
    const std::int64_t shares = std::ssize(drawn_) / sequences_.steps;
    const double mark =
        (static_cast<double>(share) + random.uniform()) / static_cast<double>(shares);
    const std::size_t found = priorities_.find(mark * priorities_.total());
    const auto number =
        log_.begin() +
        static_cast<std::int64_t>(slot(settings_.buffer_size + found - slot(log_.begin())));
    if (is_whole(number)) return number;
    change_priority(found, 0);
  }
  throw Error("replay holds no whole transition; raise agent.buffer_size");
}

void ReplayBuffer::unstack(std::int64_t number, HostTensor* columns, std::int64_t row) {
  // At an episode's start the way back is 0, so its first frame fills the rest of the stack.
  for (std::size_t frame = frames_.size(); frame-- > 0;) {
    frames_[frame] = log_[number];
    if (frame > 0) number -= header(number).back;
  }
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const auto [offset, elements, element_bytes, frames, column] = parts_[i];
    std::byte* stack = row_in(columns[i], row);
    if (frames == 4 && element_bytes == 1) {
      interleave_four(stack, frames_, offset, elements);
      continue;
    }
    for (std::size_t frame = 0; frame < frames; ++frame) {
      copy_strided(stack + frame * element_bytes, frames,
                   frames_[frames_.size() - frames + frame] + offset, 1, elements, element_bytes);
    }
  }
}

std::optional<std::int64_t> ReplayBuffer::step_after(std::int64_t number) const {
  const std::uint32_t ahead = ahead_[slot(number)];
  return ahead > 0 ? std::optional(number + ahead) : std::nullopt;
}

std::optional<std::int64_t> ReplayBuffer::step_before(std::int64_t number) const {
  number -= header(number).back;
  return is_whole(number) ? std::optional(number) : std::nullopt;
}

std::int64_t ReplayBuffer::write_transition(std::int64_t number, Table& into, std::int64_t row,
                                            std::span<const Outcome> outcomes) {
  unstack(number - header(number).back, &into[kSeen], row);
  std::memcpy(row_in(into[kAction], row), log_[number] + sizeof(Header),
              into[kAction].bytes.size() / into[kAction].type.shape[0]);
  double reward = 0, discount = 1;
  for (std::int64_t step = 0;; ++step) {
    const Outcome outcome =
        outcomes.empty() ? Outcome{header(number).reward, is_terminal(number)} : outcomes[step];
    reward += discount * outcome.reward;
    discount *= outcome.terminated ? 0 : gamma_;
    const auto next =
        step + 1 < settings_.n_step && !outcome.terminated ? step_after(number) : std::nullopt;
    if (!next) break;
    number = *next;
  }
  unstack(number, &into[kSeen + parts_.size()], row);
  into[kReward].as<float>()[row] = static_cast<float>(reward);
  into[kDiscount].as<float>()[row] = static_cast<float>(discount);
  return number;
}

/// Each learner's rows are `width` time-major sequences. A sequence holds a drawn step at a random
/// place, and lies within its episode, so only one from a shorter episode has padding.
void ReplayBuffer::draw_sequence(std::int64_t sequence, std::int64_t width, Random& random) {
  const std::int64_t steps = sequences_.steps;
  std::optional<std::int64_t> step = draw(sequence, random);
  const float priority = priorities_[slot(*step)];
  std::int64_t earlier = steps - 1;
  std::optional<std::int64_t> later = step;
  for (int wanted = steps > 1 ? random.below(static_cast<int>(steps)) : 0; wanted > 0;
       --wanted, --earlier) {
    later = step_after(*later);
    if (!later) break;
  }
  for (; earlier > 0; --earlier) {
    const std::optional<std::int64_t> before = step_before(*step);
    if (!before) break;
    step = before;
  }
  for (std::int64_t time = 0; time < steps; ++time) {
    const std::int64_t row = (sequence / width * steps + time) * width + sequence % width;
    drawn_[row] = step.value_or(-1);
    drawn_priorities_[row] = priority;
    if (step && time + 1 < steps) step = step_after(*step);
  }
}

std::span<const std::int64_t> ReplayBuffer::sample(std::int64_t steps, Random& random, Table& into,
                                                   std::int64_t first_row) {
  const std::span<float> weights = into[kWeight].as<float>();
  const std::int64_t rows = std::ssize(weights), width = rows / sequences_.steps;
  for (std::int64_t sequence = 0; sequence < std::ssize(drawn_) / sequences_.steps; ++sequence)
    draw_sequence(sequence, width, random);

  // A weight is the probability to the power of -beta, scaled so that the batch's largest is 1.
  const float lowest = std::ranges::min(drawn_priorities_);
  const auto beta = static_cast<float>(settings_.importance_exponent.at(steps));
  for (std::int64_t column = 0; column < width; ++column) {
    const float weight =
        settings_.prioritized ? std::pow(lowest / drawn_priorities_[first_row + column], beta) : 1;
    for (std::int64_t row = column, number = -1, reached = -1; row < rows; row += width) {
      const bool is_padding = drawn_[first_row + row] < 0;
      if (!is_padding) number = drawn_[first_row + row];
      const std::int64_t before = std::exchange(reached, write_transition(number, into, row));
      // A memory that is shown the same next observation again would value it wrongly.
      weights[row] = is_padding || (reached == before && !is_terminal(reached)) ? 0 : weight;
    }
  }
  return drawn_;
}

void ReplayBuffer::set_priorities(std::span<const std::int64_t> numbers,
                                  std::span<const float> errors) {
  for (std::size_t row = 0; row < errors.size() && settings_.prioritized; ++row) {
    if (numbers[row] < 0) continue;
    const auto priority = static_cast<float>(
        std::pow(std::abs(errors[row]) + kLeastError, settings_.priority_exponent));
    if (!std::isfinite(priority)) throw Error("training diverged: a priority is not finite");
    change_priority(slot(numbers[row]), priority);
    highest_priority_ = std::max(highest_priority_, priority);
  }
}

void ReplayBuffer::restore_priorities() {
  for (; !replaced_priorities_.empty(); replaced_priorities_.pop_back()) {
    priorities_.set(replaced_priorities_.back().first, replaced_priorities_.back().second);
  }
  highest_priority_ = highest_at_last_add_;
}

}  // namespace troupe

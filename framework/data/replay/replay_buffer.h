#pragma once

#include <span>

#include "env_setup.h"
#include "record_log.h"
#include "rollout.h"
#include "sum_tree.h"
#include "troupe/replay.h"

namespace troupe {

/// The steps of any number of environments, in the order of their arrival. A record holds one
/// unstacked observation, the action and reward that led to it, and the way back to the record
/// before it in its episode. Stacks of frames and n-step returns are put together when drawn.
class ReplayBuffer {
 public:
  /// The columns of a sample: these, then what was seen before, then what was seen after.
  enum Drawn : std::uint8_t { kAction, kReward, kDiscount, kWeight, kSeen };
  static constexpr const char* kNext = "next/";
  /// For a network with a memory: its states, which are kept with each observation, and the steps
  /// of each sequence that is drawn.
  struct Sequences {
    Columns states;
    std::int64_t steps;
  };

  static Columns sample_columns(const EnvSetup& env, const Columns& states = {});
  static double memory_needed(const EnvSetup& env, const ReplaySettings& settings,
                              const Columns& states);

  /// `env` must outlive the buffer. `envs` is how many environments fill it at first.
  ReplayBuffer(const EnvSetup& env, const ReplaySettings& settings, double gamma, std::int64_t envs,
               Sequences sequences = {{}, 1});

  /// Each actor's rollouts must come in order. `first_env` numbers the rollout's environments.
  void add(const Rollout& rollout, std::int64_t first_env);
  std::int64_t size() const { return log_.size(); }
  std::int64_t capacity() const { return settings_.buffer_size; }

  /// Draws a batch, with replacement, and gives the numbers of its records, with -1 for padding.
  /// `into` has the columns of a sample, and gets as many of the batch's rows as it holds, from
  /// `first_row`. `steps` is where the run's schedules are.
  std::span<const std::int64_t> sample(std::int64_t steps, Random& random, Table& into,
                                       std::int64_t first_row = 0);
  /// Sets the priorities of records that were drawn since the last `add` from their errors.
  void set_priorities(std::span<const std::int64_t> numbers, std::span<const float> errors);
  /// Undoes every change of priority since the last `add`.
  void restore_priorities();

  // A step goes by the number of the record that it led to.
  /// The step after it in its episode, if that has been added.
  std::optional<std::int64_t> step_after(std::int64_t number) const;
  /// The step before it in its episode, if all of that is still here.
  std::optional<std::int64_t> step_before(std::int64_t number) const;
  double reward(std::int64_t number) const { return header(number).reward; }
  bool is_terminal(std::int64_t number) const { return header(number).terminated != 0; }
  /// One frame of a field, as it was seen after the step.
  const std::byte* frame(std::int64_t number, std::size_t field) const {
    return log_[number] + parts_[field].offset;
  }
  /// Fills a row of a sample, but for its weight, and gives the last step that it spans. If there
  /// are `outcomes`, they replace those of its steps.
  std::int64_t write_transition(std::int64_t number, Table& into, std::int64_t row,
                                std::span<const Outcome> outcomes = {});

  /// The records. With `state` they make up the whole buffer.
  const RecordLog& log() const { return log_; }
  std::vector<std::byte> state() const;
  /// The numbers of the records that go with a state: the first, and one past the last.
  static std::pair<std::int64_t, std::int64_t> records_of(std::span<const std::byte> state);
  /// Empties the buffer, and takes the priorities of records that `restore_record` then adds in
  /// order, from number `first`. These throw `Error` for bytes that cannot be right.
  void restore(std::span<const std::byte> state, std::int64_t first);
  void restore_record(std::span<const std::byte> record);

 private:
  struct Header {
    std::uint32_t back;  ///< The distance to the episode's previous record; 0 at its start.
    float reward;
    std::uint32_t terminated;
  };
  /// A field, the mask or a state.
  struct Part {
    std::size_t offset, elements, element_bytes, frames;
    std::size_t column;  ///< In a rollout's `seen`.
  };

  static std::vector<Part> parts_of(const EnvSetup& env, const Columns& states);
  static std::size_t record_bytes(const EnvSetup& env, const Columns& states);
  Header header(std::int64_t number) const;
  std::size_t slot(std::int64_t number) const { return number % settings_.buffer_size; }
  std::byte* append(const Header& header, float priority);
  void store_frame(std::byte* record, std::size_t part, const std::byte* stack) const;
  bool is_whole(std::int64_t number) const;
  std::int64_t draw(std::int64_t share, Random& random);
  void unstack(std::int64_t number, HostTensor* columns, std::int64_t row);
  void draw_sequence(std::int64_t sequence, std::int64_t width, Random& random);
  void change_priority(std::size_t slot, float priority);

  const EnvSetup* env_;
  ReplaySettings settings_;
  double gamma_;
  Sequences sequences_;
  std::vector<Part> parts_;
  RecordLog log_;
  std::vector<std::uint32_t>
      ahead_;  ///< For each slot, the reverse of `back`; 0 if there is none yet.
  std::vector<std::int64_t>
      latest_;  ///< For each environment, its last record; -1 between episodes.

  SumTree priorities_;
  float highest_priority_ = 1;
  float highest_at_last_add_ = 1;
  std::vector<std::pair<std::size_t, float>> replaced_priorities_;
  std::vector<float> restored_priorities_;  ///< In reverse order.

  std::vector<std::int64_t> drawn_;
  std::vector<float> drawn_priorities_;  ///< For each row, that by which its sequence was drawn.
  std::vector<const std::byte*> frames_;
};

}  // namespace troupe

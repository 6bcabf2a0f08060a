#include "streams.h"

#include <algorithm>

#include "collector.h"

namespace troupe {
namespace {

void append(std::vector<std::byte>& to, std::span<const std::byte> bytes) {
  to.insert(to.end(), bytes.begin(), bytes.end());
}

}  // namespace

Streams::Streams(const Chooser& chooser, int count)
    : chooser_(&chooser),
      steps_(chooser.model().traits.rollout_steps),
      row_bytes_(row_bytes(chooser.model().seen)),
      action_bytes_(chooser.model().env.action_type().bytes() +
                    row_bytes(chooser.model().kept_outputs)),
      streams_(count),
      returns_({DType::f64, {chooser.model().traits.rollout_steps * count}}) {
  for (int stream = 0; stream < count; ++stream) streams_[stream].stream = stream;
}

void Streams::close(Segment& stream, const Seat& seat, const Outcome& ending) {
  const Model& model = chooser_->model();
  const double limit = model.env.reward_clip;
  const Outcome outcome{limit > 0 ? std::clamp(seat.state.owed, -limit, limit) : seat.state.owed,
                        ending.terminated, ending.truncated};
  stream.steps.push_back({stream.open_log_prob, static_cast<float>(outcome.reward),
                          outcome.terminated ? 1.0F : 0, outcome.truncated ? 1.0F : 0,
                          model.discounting().add(stream.discounted_return, outcome)});
}

void Streams::finish_column(Segment& stream, std::span<const std::byte> next) {
  Segment& column = columns_.emplace_back(std::move(stream));
  stream = {.stream = column.stream, .discounted_return = column.discounted_return};
  stream.seen.reserve((steps_ + 1) * row_bytes_);
  append(column.seen, next);
}

void Streams::on_turn(const Seat& seat) {
  Segment& stream = streams_.at(seat.state.stream);
  if (is_open(stream)) close(stream, seat, {});
  if (stream.steps.size() == steps_) finish_column(stream, seat.seen);
  append(stream.seen, seat.seen);
}

void Streams::on_action(const Seat& seat) {
  Segment& stream = streams_.at(seat.state.stream);
  append(stream.actions, seat.action);
  stream.open_log_prob = seat.log_prob;
}

/// The row after an ending is never used, so whatever the seat saw last stands in for it.
void Streams::on_ending(const Seat& seat, bool terminated) {
  Segment& stream = streams_.at(seat.state.stream);
  close(stream, seat, {.terminated = terminated, .truncated = !terminated});
  if (!terminated) append(stream.finals, seat.seen);
  if (stream.steps.size() == steps_) finish_column(stream, seat.seen);
}

/// The step before becomes the last of its episode. If that is in a finished column, it is
/// bootstrapped from the same observation anyway.
void Streams::on_loss(const Seat& seat) {
  Segment& stream = streams_.at(seat.state.stream);
  const std::size_t closed = stream.steps.size();
  if (closed > 0 && stream.steps.back().terminated + stream.steps.back().truncated == 0) {
    stream.steps.back().truncated = 1;
    append(stream.finals, std::span(stream.seen).last(row_bytes_));
  }
  stream.seen.resize(closed * row_bytes_);
  stream.actions.resize(closed * action_bytes_);
  stream.discounted_return = 0;
}

void Streams::copy_column(const Segment& from, std::int64_t column, Rollout& rollout) {
  rollout.streams[column] = from.stream;
  for (std::size_t i = 0; i < rollout.seen.size(); ++i) {
    const std::size_t offset = chooser_->offset_of(i), bytes = chooser_->offset_of(i + 1) - offset;
    for (std::size_t step = 0; step <= steps_; ++step)
      std::memcpy(&rollout.seen[i].bytes[(step * rollout.envs + column) * bytes],
                  &from.seen[step * row_bytes_ + offset], bytes);
  }
  for (std::size_t step = 0; step < steps_; ++step) {
    const std::size_t row = step * rollout.envs + column;
    const std::byte* decided = &from.actions[step * action_bytes_];
    const auto take_next = [&](HostTensor& to) {
      const std::size_t bytes = to.bytes.size() / to.type.shape[0];
      std::memcpy(&to.bytes[row * bytes], std::exchange(decided, decided + bytes), bytes);
    };
    take_next(rollout.acted[Rollout::kAction]);
    std::for_each(rollout.acted.begin() + Rollout::kOutputs, rollout.acted.end(), take_next);
    const Step& own = from.steps[step];
    rollout.acted[Rollout::kLogProb].as<float>()[row] = own.log_prob;
    rollout.acted[Rollout::kReward].as<float>()[row] = own.reward;
    rollout.acted[Rollout::kTerminated].as<float>()[row] = own.terminated;
    rollout.acted[Rollout::kTruncated].as<float>()[row] = own.truncated;
    returns_.as<double>()[row] = own.discounted_return;
  }
}

void Streams::take(Rollout& rollout, std::vector<Moments>& moments) {
  const Model& model = chooser_->model();
  const std::int64_t width = std::ssize(streams_);
  if (rollout.steps == 0) rollout = model.make_rollout(model.traits.rollout_steps, width);
  rollout.streams.resize(width);
  for (std::int64_t column = 0; column < width; ++column)
    copy_column(columns_[column], column, rollout);

  rollout.clear_finals();
  std::vector<std::size_t> taken(width);
  for (std::int64_t row = 0; row < rollout.steps * width; ++row) {
    if (rollout.acted[Rollout::kTruncated].as<float>()[row] == 0) continue;
    const std::byte* final = &columns_[row % width].finals.at(taken[row % width]++ * row_bytes_);
    rollout.final_rows.push_back(row);
    for (std::size_t i = 0; i < rollout.finals.size(); ++i)
      append(rollout.finals[i],
             {final + chooser_->offset_of(i), final + chooser_->offset_of(i + 1)});
  }
  columns_.erase(columns_.begin(), columns_.begin() + width);
  measure_rollout(model, rollout, returns_, moments);
}

void Streams::save(ByteWriter& writer) const {
  const auto write = [&](const Segment& each) {
    [&](const auto&... values) { (writer.write(values), ...); }(
        each.stream, each.steps, each.seen, each.actions, each.finals, each.open_log_prob,
        each.discounted_return);
  };
  std::ranges::for_each(streams_, write);
  writer.write(std::uint64_t{columns_.size()});
  std::ranges::for_each(columns_, write);
}

void Streams::load(ByteReader& reader) {
  const auto read = [&](Segment& each, bool is_finished) {
    [&](auto&... values) { (reader.read(values), ...); }(
        each.stream, each.steps, each.seen, each.actions, each.finals, each.open_log_prob,
        each.discounted_return);
    const std::size_t closed = each.steps.size();
    if (each.stream < 0 || each.stream >= std::ssize(streams_) ||
        (closed == steps_) != is_finished || closed > steps_ ||
        each.seen.size() < (closed + (is_finished ? 1 : 0)) * row_bytes_ ||
        each.actions.size() < closed * action_bytes_)
      throw Error("the saved steps of the players do not fit");
  };
  for (Segment& stream : streams_) read(stream, false);
  std::uint64_t count = 0;
  for (reader.read(count); count > 0; --count) read(columns_.emplace_back(), true);
}

}  // namespace troupe

#include "delivery_codec.h"

#include <zstd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include "learning_kind.h"

namespace troupe {
namespace {

using Bytes = std::vector<std::byte>;

void expect(bool holds, std::string_view what, const char* fault) {
  if (!holds) throw Error(std::string(what) + " " + fault);
}

/// It has no early exit, so that it compiles to vector instructions.
template <class T>
bool all_within(std::span<const T> values, double low, double high) {
  using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;
  int outside = 0;
  for (const T value : values) {
    const auto x = static_cast<Real>(value);
    outside |= static_cast<int>(!(x >= static_cast<Real>(low))) |
               static_cast<int>(!(x <= static_cast<Real>(high)));
  }
  return outside == 0;
}

constexpr double kLargestFloat = std::numeric_limits<float>::max();

bool is_pixels(const Model& model, std::size_t column) {
  const std::vector<Field>& fields = model.env.fields;
  return column < fields.size() && fields[column].image &&
         fields[column].stacked.dtype == DType::u8;
}

/// XORs each step with a prediction from the step before: the same stack, shifted by a frame, with
/// its newest frame repeated. Only what moved remains. If `known` is `pixels` itself, this undoes
/// the XOR.
void xor_with_forecast(Bytes& pixels, const Bytes& known, std::size_t steps, std::size_t frames) {
  const std::size_t size = pixels.size() / steps;
  Bytes newest(size);
  for (std::size_t i = frames - 1; i < size; i += frames) newest[i] = std::byte{0xff};
  for (std::size_t step = 1; step < steps; ++step) {
    std::byte* __restrict now = &pixels[step * size];
    const std::byte* __restrict before = &known[(step - 1) * size];
    const std::byte* __restrict stays = newest.data();
    for (std::size_t i = 0; i + 1 < size; ++i)
      now[i] ^= (before[i] & stays[i]) | (before[i + 1] & ~stays[i]);
    now[size - 1] ^= before[size - 1];
  }
}

void write_rollout(ByteWriter& writer, const Model& model, const Rollout& rollout) {
  for (std::size_t i = 0; i < rollout.seen.size(); ++i) {
    const Bytes& raw = rollout.seen[i].bytes;
    if (!is_pixels(model, i)) {
      writer.write(raw);
      continue;
    }
    Bytes changes = raw, packed(ZSTD_compressBound(raw.size()));
    xor_with_forecast(changes, raw, rollout.steps + 1, model.env.frame_stack);
    const std::size_t size =
        ZSTD_compress(packed.data(), packed.size(), changes.data(), changes.size(), 1);
    expect(ZSTD_isError(size) == 0, model.seen[i].name, "cannot be compressed");
    packed.resize(size);
    writer.write(packed);
  }
  for (const HostTensor& column : rollout.acted) writer.write(column.bytes);
  for (const Bytes& column : rollout.finals) writer.write(column);
}

/// Reads into the column's existing memory, since a device may mirror that.
void read_column(ByteReader& reader, Bytes& scratch, HostTensor& column, std::string_view name) {
  reader.read(scratch);
  expect(scratch.size() == column.bytes.size(), name, "has the wrong size");
  std::ranges::copy(scratch, column.bytes.begin());
}

void check_flags(std::span<const float> flags, std::string_view name) {
  expect(std::ranges::all_of(flags, [](float x) { return x == 0 || x == 1; }), name,
         "is neither 0 nor 1");
}

template <class T>
std::span<const T> view_as(const Bytes& bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

/// Checks any number of rows of one of the model's `seen` columns.
void check_seen(const Model& model, std::size_t index, const Bytes& rows) {
  const Column& column = model.seen[index];
  const EnvSetup& env = model.env;
  const auto width = static_cast<std::size_t>(column.row.size());
  if (index == model.first_column) return check_flags(view_as<float>(rows), column.name);
  if (index >= env.fields.size() && index < model.first_column) {
    const std::span masks = view_as<std::uint8_t>(rows);
    for (std::size_t at = 0; at < masks.size(); at += width) {
      expect(!env.mask_fault(masks.subspan(at, width)), column.name, "allows no action");
    }
    return;
  }
  with_type(column.row.dtype, [&]<class T>(T) {
    const std::span<const T> values = view_as<T>(rows);
    if (std::is_floating_point_v<T>) {
      expect(all_within(values, -kLargestFloat, kLargestFloat), column.name, "is not finite");
    }
    if (index >= env.fields.size() || env.fields[index].space.kind() == Space::Kind::box) return;
    const Space& space = env.fields[index].space;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::int64_t element = static_cast<std::int64_t>(i % width) / env.frame_stack;
      expect(all_within(values.subspan(i, 1), space.low(element), space.high(element)), column.name,
             "is out of range");
    }
  });
}

void check_choices(const Model& model, const Rollout& rollout) {
  const EnvSetup& env = model.env;
  const std::int32_t* choice = rollout.acted[Rollout::kAction].as<std::int32_t>().data();
  const Bytes* masks = env.mask_size > 0 ? &rollout.seen[env.fields.size()].bytes : nullptr;
  for (std::int64_t row = 0, first = 0; row < rollout.steps * rollout.envs; ++row) {
    for (const std::int64_t count : env.action_counts) {
      expect(*choice >= 0 && *choice < count, "action", "is out of range");
      expect(masks == nullptr || (*masks)[first + *choice] != std::byte{0}, "action",
             "is against its mask");
      first += count;
      ++choice;
    }
  }
}

void read_acted(ByteReader& reader, Bytes& scratch, const Model& model, Rollout& rollout) {
  const Columns columns = model.acted();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    HostTensor& column = rollout.acted[i];
    read_column(reader, scratch, column, columns[i].name);
    if (column.type.dtype != DType::f32) continue;
    expect(all_finite(column.as<float>()), columns[i].name, "is not finite");
    if (i == Rollout::kTerminated || i == Rollout::kTruncated)
      check_flags(column.as<float>(), columns[i].name);
  }
  rollout.final_rows.clear();
  for (std::int64_t row = 0; row < rollout.steps * rollout.envs; ++row) {
    if (model.keeps_final(
            {.terminated = rollout.acted[Rollout::kTerminated].as<float>()[row] != 0,
             .truncated = rollout.acted[Rollout::kTruncated].as<float>()[row] != 0})) {
      rollout.final_rows.push_back(row);
    }
  }
}

void read_rollout(ByteReader& reader, const Experiment& experiment, Rollout& rollout) {
  const Model& model = experiment.model;
  if (rollout.steps == 0) {
    rollout = model.make_rollout(model.traits.rollout_steps, experiment.actors.streams_each());
  }
  Bytes scratch;
  for (std::size_t i = 0; i < rollout.seen.size(); ++i) {
    Bytes& raw = rollout.seen[i].bytes;
    if (is_pixels(model, i)) {
      reader.read(scratch);
      expect(ZSTD_decompress(raw.data(), raw.size(), scratch.data(), scratch.size()) == raw.size(),
             model.seen[i].name, "does not decompress to its size");
      xor_with_forecast(raw, raw, rollout.steps + 1, model.env.frame_stack);
    } else {
      read_column(reader, scratch, rollout.seen[i], model.seen[i].name);
    }
    check_seen(model, i, raw);
  }
  read_acted(reader, scratch, model, rollout);
  if (!model.env.is_continuous()) check_choices(model, rollout);
  for (std::size_t i = 0; i < rollout.finals.size(); ++i) {
    reader.read(rollout.finals[i]);
    expect(rollout.finals[i].size() == rollout.final_rows.size() * model.seen[i].row.bytes(),
           "a final observation", "is missing or has the wrong size");
    check_seen(model, i, rollout.finals[i]);
  }
}

/// How one kind of payload travels.
struct PayloadFormat {
  void (*write)(ByteWriter&, const Model&, const Delivery&);
  void (*read)(ByteReader&, const Experiment&, Delivery&);
  std::size_t (*most_bytes)(const Experiment&);
  /// If so, the learner measures their moments itself, since an image's take more bytes than
  /// its pixels.
  bool has_observations;
};

const PayloadFormat kRolloutFormat{
    [](ByteWriter& writer, const Model& model, const Delivery& delivery) {
      write_rollout(writer, model, delivery.rollout());
    },
    [](ByteReader& reader, const Experiment& experiment, Delivery& delivery) {
      read_rollout(reader, experiment, delivery.rollout());
      std::vector<Moments>& moments = delivery.report.moments;
      for (std::size_t i = 0; i < moments.size(); ++i) {
        const NormalizedColumn& column = experiment.model.normalized[i];
        if (column.field)
          column.measure(experiment.model.env, delivery.rollout().seen, experiment.rollout_rows(),
                         moments[i]);
      }
    },
    [](const Experiment& experiment) {
      const Model& model = experiment.model;
      const auto rows = static_cast<std::size_t>(experiment.rollout_rows());
      // Every step could be cut short, and so have a final observation.
      const std::size_t seen =
          (2 * rows + experiment.actors.streams_each()) * row_bytes(model.seen);
      return ZSTD_compressBound(seen) + rows * row_bytes(model.acted());
    },
    true};

const PayloadFormat kGradientFormat{
    [](ByteWriter& writer, const Model&, const Delivery& delivery) {
      const auto& gradient = std::get<Gradient>(delivery.payload);
      gradient.metrics.save(writer);
      writer.write(gradient.values);
    },
    [](ByteReader& reader, const Experiment& experiment, Delivery& delivery) {
      Gradient& gradient = delivery.as_gradient();
      gradient.metrics.load(reader, experiment.model.metrics.size());
      reader.read(gradient.values);
      expect(
          gradient.values.size() == experiment.model.layout.size() && all_finite(gradient.values),
          "the gradient", "has the wrong size or is not finite");
    },
    [](const Experiment& experiment) { return experiment.model.layout.size() * sizeof(float); },
    false};

const PayloadFormat& format_for(const Experiment& experiment) {
  return kind_of(experiment).actors_differentiate() ? kGradientFormat : kRolloutFormat;
}

bool sends_moments(const Experiment& experiment, std::size_t column) {
  return !format_for(experiment).has_observations || !experiment.model.normalized[column].field;
}

void read_statistics(ByteReader& reader, const Experiment& experiment, Delivery& delivery) {
  const std::int64_t rows = experiment.rollout_rows();
  TimeSpent& spent = delivery.report.spent = {};
  for (double* seconds : {&spent.environment, &spent.acting, &spent.gradients}) {
    reader.read(*seconds);
    expect(std::abs(*seconds) < 1e9, "a time", "is impossible");
  }
  std::int64_t episodes = 0;
  reader.read(episodes);
  expect(episodes >= 0 && episodes <= rows, "the count of episodes", "is impossible");
  delivery.report.episodes.resize(episodes);
  for (Episode& episode : delivery.report.episodes) {
    reader.read(episode.total_reward);
    reader.read(episode.length);
    expect(std::isfinite(episode.total_reward) && episode.length > 0, "an episode",
           "is impossible");
    reader.read(episode.metrics);
    expect(episode.metrics.size() == experiment.env_of(delivery.role.task).spec().metrics.size() &&
               std::ranges::none_of(episode.metrics, [](double x) { return std::isinf(x); }),
           "an episode's metric", "has the wrong size or is infinite");
  }
}

void read_payload(ByteReader& reader, const Experiment& experiment, Delivery& delivery) {
  const Model& model = experiment.model;
  const std::int64_t rows = experiment.rollout_rows();
  const auto read_reals = [&](std::vector<double>& values, std::size_t size, double low,
                              double high, const char* name) {
    reader.read(values);
    expect(values.size() == size && all_within<double>(values, low, high), name,
           "has the wrong size or is not finite");
  };
  delivery.report.moments.resize(model.normalized.size());
  for (std::size_t i = 0; i < delivery.report.moments.size(); ++i) {
    if (!sends_moments(experiment, i)) continue;
    Moments& moments = delivery.report.moments[i];
    const std::optional<std::size_t> field = model.normalized[i].field;
    const std::int64_t each = field ? model.seen[*field].row.size() / model.normalized[i].width : 1;
    reader.read(moments.count);
    expect(moments.count >= 0 && moments.count <= static_cast<double>(rows * each), "a count",
           "is impossible");
    read_reals(moments.mean, model.normalized[i].width, -kLargestFloat, kLargestFloat, "a mean");
    read_reals(moments.squares, model.normalized[i].width, 0,
               moments.count * kLargestFloat * kLargestFloat, "a spread");
    for (std::vector<double>* extremes : {&moments.low, &moments.high})
      read_reals(*extremes, model.normalized[i].width, -kLargestFloat, kLargestFloat, "an extreme");
  }
  format_for(experiment).read(reader, experiment, delivery);
}

void write_payload(ByteWriter& writer, const Experiment& experiment, const Delivery& delivery) {
  for (std::size_t i = 0; i < delivery.report.moments.size(); ++i) {
    if (!sends_moments(experiment, i)) continue;
    const Moments& moments = delivery.report.moments[i];
    writer.write(moments.count);
    for (const auto* values : {&moments.mean, &moments.squares, &moments.low, &moments.high})
      writer.write(*values);
  }
  format_for(experiment).write(writer, experiment.model, delivery);
}

/// A game's delivery has a part for each policy.
void write_game(ByteWriter& writer, const Experiment& experiment, const Delivery& delivery) {
  writer.write(delivery.report.game_steps.value());
  writer.write(delivery.report.unlisted);
  for (std::size_t policy = 0; policy < experiment.policies.size(); ++policy) {
    const Delivery& part = policy == 0 ? delivery : *delivery.others.at(policy - 1);
    writer.write(static_cast<std::uint8_t>(part.is_filled));
    if (!part.is_filled) continue;
    write_payload(writer, experiment.of_policy(policy), part);
    if (const auto* rollout = std::get_if<Rollout>(&part.payload)) writer.write(rollout->streams);
  }
}

void read_game(ByteReader& reader, const Experiment& experiment, Delivery& delivery) {
  std::int64_t& steps = delivery.report.game_steps.emplace();
  ReturnSum& unlisted = delivery.report.unlisted;
  reader.read(steps);
  reader.read(unlisted);
  expect(steps > 0 && steps < std::int64_t{1} << 40 && unlisted.episodes >= 0 &&
             unlisted.episodes <= steps && std::isfinite(unlisted.total),
         "a count of steps", "is impossible");
  const bool one_learns =
      std::ranges::count(experiment.policies, false, &GamePolicy::is_frozen) == 1;
  for (std::size_t policy = 0; policy < experiment.policies.size(); ++policy) {
    if (policy > delivery.others.size()) delivery.others.push_back(std::make_shared<Delivery>());
    Delivery& part = policy == 0 ? delivery : *delivery.others[policy - 1];
    const Experiment& own = experiment.of_policy(policy);
    std::uint8_t is_filled = 0;
    reader.read(is_filled);
    part.is_filled = is_filled != 0;
    expect(!one_learns || part.is_filled == (policy == 0), "a policy's rollout",
           "is missing or unwanted");
    part.report.moments.assign(own.model.normalized.size(), Moments());
    if (!part.is_filled) continue;
    read_payload(reader, own, part);
    auto* rollout = std::get_if<Rollout>(&part.payload);
    if (rollout == nullptr) continue;
    reader.read(rollout->streams);
    expect(
        std::ssize(rollout->streams) == rollout->envs &&
            all_within<std::int32_t>(rollout->streams, 0, static_cast<double>(rollout->envs - 1)),
        "a stream", "is out of range");
  }
}

}  // namespace

std::string pack_delivery(const Experiment& experiment, int place, const Delivery& delivery) {
  Bytes body;
  ByteWriter writer(body);
  writer.write(place);
  for (const double seconds : {delivery.report.spent.environment, delivery.report.spent.acting,
                               delivery.report.spent.gradients}) {
    writer.write(seconds);
  }
  writer.write(std::int64_t{std::ssize(delivery.report.episodes)});
  for (const Episode& episode : delivery.report.episodes) {
    writer.write(episode.total_reward);
    writer.write(episode.length);
    writer.write(episode.metrics);
  }
  experiment.game() != nullptr ? write_game(writer, experiment, delivery)
                               : write_payload(writer, experiment, delivery);
  return pack(Packet::Kind::delivery, body);
}

int place_of_delivery(const Packet& packet) {
  int place = 0;
  ByteReader(packet.body).read(place);
  return place;
}

void read_delivery(const Packet& packet, const Experiment& experiment, Delivery& delivery) {
  ByteReader reader(packet.body);
  int place = 0;
  reader.read(place);
  read_statistics(reader, experiment, delivery);
  experiment.game() != nullptr ? read_game(reader, experiment, delivery)
                               : read_payload(reader, experiment, delivery);
  expect(reader.at_end(), "a delivery", "goes on past its end");
}

std::size_t most_delivery_bytes(const Experiment& experiment) {
  const Model& model = experiment.model;
  const auto rows = static_cast<std::size_t>(experiment.rollout_rows());
  std::size_t metrics = model.env.spec().metrics.size();
  for (const Task& task : experiment.next_tasks)
    metrics = std::max(metrics, task.env.spec().metrics.size());
  std::size_t bytes = rows * (3 + metrics) * sizeof(double);
  for (const NormalizedColumn& column : model.normalized)
    bytes += 4 * column.width * sizeof(double);
  for (std::size_t policy = 1; policy < experiment.policies.size(); ++policy)
    bytes += most_delivery_bytes(experiment.of_policy(policy));
  return bytes + sizeof(std::int32_t) * experiment.actors.streams_each() +
         format_for(experiment).most_bytes(experiment);
}

}  // namespace troupe

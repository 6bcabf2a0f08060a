#include "normalization.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "change_rules.h"
#include "special_options.h"

namespace troupe {
namespace {

// In a checkpoint: f64 [3, width] of counts, means and squares, and f64 [2, width] of extremes.
constexpr const char* kMoments = "state/moments/";
constexpr const char* kExtremes = "state/extremes/";

/// Raises each pixel's scale to the root mean square of its channel's. A thing then looks alike
/// wherever it appears, even where nothing has appeared before.
void pool_over_channels(const Field& field, std::int64_t frames, std::span<float> scales) {
  const Shape& image = field.image.value();
  const std::int64_t pixels = image[0] * image[1], trailing = image[2] / field.leading_channels;
  for (std::int64_t channel = 0; channel < image[2]; ++channel) {
    float* first = &scales[(channel / trailing * pixels * trailing + channel % trailing) * frames];
    const auto for_each_scale = [&](auto visit) {
      for (std::int64_t pixel = 0; pixel < pixels; ++pixel)
        std::for_each_n(first + pixel * trailing * frames, frames, visit);
    };
    double squares = 0;
    for_each_scale([&](double scale) { squares += scale * scale; });
    const auto pooled = static_cast<float>(std::sqrt(squares / double(pixels * frames)));
    for_each_scale([&](float& scale) { scale = std::max(scale, pooled); });
  }
}

/// A pixel that nearly always has one value then reads as exactly 0 there, and products skip zeros.
void snap_to_background(std::span<float> means, std::span<const float> scales) {
  constexpr float kNear = 0.1F;
  for (std::size_t i = 0; i < means.size(); ++i) {
    if (const float whole = std::round(means[i]); std::abs(whole - means[i]) < kNear * scales[i])
      means[i] = whole;
  }
}

HostTensor stack_rows(std::initializer_list<std::span<const double>> rows) {
  std::vector<double> values;
  for (const std::span<const double> row : rows)
    values.insert(values.end(), row.begin(), row.end());
  return HostTensor::from_values({DType::f64, {std::ssize(rows), std::ssize(*rows.begin())}},
                                 values);
}

std::vector<double> row_of(const HostTensor& tensor, std::int64_t row) {
  const std::int64_t width = tensor.type.shape[1];
  const std::span<const double> values = tensor.as<double>().subspan(row * width, width);
  return {values.begin(), values.end()};
}

}  // namespace

NormalizeSettings NormalizeSettings::read(const Options& options, const Options& network,
                                          const EnvSetup& env, const AgentTraits& traits) {
  const auto covers_any = [&](const NormalizeSettings& settings) {
    return std::ranges::any_of(env.fields,
                               [&](const Field& field) { return settings.covers(field); });
  };
  NormalizeSettings settings;
  settings.unit_free =
      options.choice("form", "unit_free", {"unit_free", "clipped"},
                     "clipped is Stable-Baselines3's VecNormalize, which cuts off rare values") ==
      "unit_free";
  const bool possible = covers_any({.observations = true});
  settings.observations = on_change(options, change::kWeights)
                              .flag("observations", possible && traits.normalize_observations,
                                    "standardise Box observations, except u8 images");
  if (settings.observations && !possible) {
    options.refuse(
        "observations",
        "has no effect: it applies to Box observations, and normalize.images to u8 images");
  }
  settings.images = on_change(options, change::kWeights)
                        .only_if(covers_any({.images = true}), "the observation has a u8 image")
                        .flag("images", traits.normalize_images && settings.unit_free,
                              "standardise u8 images, which takes a fixed background away");
  settings.rewards = options
                         .only_if(!traits.recorded_batch_size || traits.recorded_rewards,
                                  "the agent learns from rewards")
                         .flag("rewards", traits.normalize_rewards,
                               "divide rewards by the scale of the discounted return");
  if (settings.observations || settings.images) declare_change(options, "form", change::kWeights);
  const Json* siamese = peek(network, "siamese");
  settings.siamese = siamese != nullptr && !siamese->empty();
  return settings;
}

std::vector<NormalizedColumn> NormalizedColumn::all_of(const NormalizeSettings& settings,
                                                       const EnvSetup& env) {
  std::vector<NormalizedColumn> columns;
  const auto add = [&](NormalizedColumn column, double clipped_deviation) {
    column.unit_free = settings.unit_free;
    column.for_each_task = settings.for_each_task;
    if (!settings.unit_free) column.first_deviation = clipped_deviation;
    columns.push_back(std::move(column));
  };
  for (std::size_t i = 0; i < env.fields.size(); ++i) {
    const Field& field = env.fields[i];
    if (settings.covers(field))
      add({field.label(), field.stacked.size() / (field.is_set() ? field.stacked.shape[0] : 1), i},
          field.has_pixels() ? 255 : 1);
  }
  const auto is_goal = [&](const Field& field) {
    return field.name == env.spec().achieved_goal || field.name == env.spec().desired_goal;
  };
  const auto are_twins = [&](const NormalizedColumn& x, const NormalizedColumn& y) {
    const Field &a = env.fields[x.field.value()], &b = env.fields[y.field.value()];
    if (a.stacked != b.stacked || x.width != y.width) return false;
    return (settings.siamese && settings.unit_free) ||
           (settings.swaps_goals && is_goal(a) && is_goal(b));
  };
  for (std::size_t i = 0; i < columns.size(); ++i) {
    for (std::size_t j = 0; j < columns.size(); ++j) {
      if (j != i && are_twins(columns[i], columns[j])) columns[i].twins.push_back(j);
    }
  }
  if (settings.rewards) add({kReturn}, 1);
  return columns;
}

void NormalizedColumn::measure(const EnvSetup& env, const Table& seen, std::int64_t rows,
                               Moments& moments) const {
  const Field& own = env.fields[field.value()];
  const HostTensor& all = seen[field.value()];
  if (!own.is_set()) return moments.measure(all, rows);
  const std::int64_t entities = rows * own.stacked.shape[0];
  const std::vector<double> mask =
      own.mask_field ? seen[*own.mask_field].values() : std::vector<double>();
  HostTensor present({all.type.dtype, {entities, width}});
  const std::size_t bytes = present.bytes.size() / entities;
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < entities; ++i) {
    if (mask.empty() || mask[(i + 1) * env.frame_stack - 1] != 0)
      std::copy_n(&all.bytes[i * bytes], bytes, &present.bytes[count++ * bytes]);
  }
  count > 0 ? moments.measure(present, count) : void(moments = Moments(width));
}

Normalizer::Normalizer(std::vector<NormalizedColumn> columns, const EnvSetup& env)
    : columns_(std::move(columns)),
      env_(&env),
      written_(columns_.size()),
      written_ahead_(columns_.size()) {
  for (const NormalizedColumn& column : columns_) moments_.emplace_back(column.width);
}

void Normalizer::merge_into(Moments& total, std::size_t column,
                            std::span<const Moments> moments) const {
  total.merge(moments[column]);
  for (const std::size_t twin : columns_[column].twins) total.merge(moments[twin]);
}

void Normalizer::add(std::span<const Moments> moments) {
  for (std::size_t i = 0; i < columns_.size(); ++i) merge_into(moments_[i], i, moments);
}

void Normalizer::write(VariableStore& store, const Layout& layout) {
  if (!columns_.empty() && !store.device().is_idle()) store.device().synchronize();
  for (std::size_t i = 0; i < columns_.size(); ++i)
    write(columns_[i], moments_[i], written_[i], store, layout);
}

void Normalizer::write_ahead(const std::vector<std::span<const Moments>>& batch,
                             VariableStore& store, const Layout& layout) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (!columns_[i].is_written_ahead(moments_[i].count > 0)) continue;
    with_batch_ = moments_[i];
    for (const std::span<const Moments> moments : batch) merge_into(with_batch_, i, moments);
    write(columns_[i], with_batch_, written_ahead_[i], store, layout);
  }
}

void Normalizer::write(const NormalizedColumn& column, const Moments& moments, Values& values,
                       VariableStore& store, const Layout& layout) const {
  values.means.assign(moments.mean.begin(), moments.mean.end());
  values.deviations.resize(column.width);
  for (std::size_t i = 0; i < values.deviations.size(); ++i)
    values.deviations[i] = moments.at(i).scale(column.scaling(), column.first_deviation);
  if (column.unit_free && column.field && env_->fields[*column.field].image) {
    const Field& field = env_->fields[*column.field];
    pool_over_channels(field, env_->frame_stack, values.deviations);
    if (field.has_pixels()) snap_to_background(values.means, values.deviations);
  }
  for (float& scale : values.deviations) scale = math::usable_scale(scale);
  store.start_write(Layout::kWeights, values.means, layout.at(column.mean_name()).offset);
  store.start_write(Layout::kWeights, values.deviations, layout.at(column.deviation_name()).offset);
}

void Normalizer::save(NamedTensors& checkpoint) const {
  for (std::size_t i = 0; i < moments_.size(); ++i) {
    const Moments& moments = moments_[i];
    const std::vector<double> counts(moments.mean.size(), moments.count);
    checkpoint[kMoments + columns_[i].name] = stack_rows({counts, moments.mean, moments.squares});
    if (columns_[i].unit_free)
      checkpoint[kExtremes + columns_[i].name] = stack_rows({moments.low, moments.high});
  }
}

void Normalizer::load(const NamedTensors& checkpoint) {
  for (std::size_t i = 0; i < moments_.size(); ++i) {
    const NormalizedColumn& column = columns_[i];
    if (!checkpoint.contains(kMoments + column.name)) continue;
    Moments& moments = moments_[i];
    const HostTensor& saved =
        require_tensor(checkpoint, kMoments + column.name, {DType::f64, {3, column.width}});
    moments.count = saved.as<double>()[0];
    moments.low = moments.high = moments.mean = row_of(saved, 1);
    moments.squares = row_of(saved, 2);
    if (!checkpoint.contains(kExtremes + column.name)) continue;
    const HostTensor& extremes =
        require_tensor(checkpoint, kExtremes + column.name, {DType::f64, {2, column.width}});
    moments.low = row_of(extremes, 0);
    moments.high = row_of(extremes, 1);
  }
}

}  // namespace troupe

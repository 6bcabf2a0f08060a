#include "far_inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "roles.h"

namespace troupe {

FarInputs::FarInputs(const Model& model, const NamedTensors& checkpoint) {
  const bool in_last_task = model.role.task + 1 == tasks_begun_in(checkpoint);
  Normalizer normalizer(model.normalized, model.env);
  normalizer.load(checkpoint);
  for (std::size_t i = 0; i < model.normalized.size(); ++i) {
    const NormalizedColumn& column = model.normalized[i];
    const Moments& moments = normalizer.moments()[i];
    if (!column.field || !column.unit_free || moments.count == 0) continue;
    if (column.for_each_task && !in_last_task) continue;  // the checkpoint has only the last task's
    Known& known = known_.emplace_back(Known{&column, &model.env, moments.low, moments.high});
    if (!model.env.fields[*column.field].image) continue;
    // What was seen anywhere in an image is no surprise elsewhere in it.
    std::ranges::fill(known.low, std::ranges::min(moments.low));
    std::ranges::fill(known.high, std::ranges::max(moments.high));
  }
}

void FarInputs::add(const Table& seen) {
  for (std::int64_t row = 0; row < seen.at(0).type.shape[0]; ++row, ++all_) {
    const auto has_far = [&](const Known& known) {
      const std::size_t index = known.column->field.value();
      const Field& field = known.env->fields[index];
      const std::int64_t entities = field.is_set() ? field.stacked.shape[0] : 1;
      const std::vector<double> mask =
          field.mask_field ? seen[*field.mask_field].values() : std::vector<double>();
      for (std::int64_t i = row * entities; i < (row + 1) * entities; ++i) {
        const bool is_present = mask.empty() || mask[(i + 1) * known.env->frame_stack - 1] != 0;
        if (is_present && is_far(known, seen[index], i)) return true;
      }
      return false;
    };
    if (std::ranges::any_of(known_, has_far)) ++count_;
  }
}

bool FarInputs::is_far(const Known& known, const HostTensor& values, std::int64_t row) {
  return with_type(values.type.dtype, [&]<class T>(T) {
    const std::span<const T> elements = values.as<T>().subspan(row * known.column->width);
    for (std::int64_t i = 0; i < known.column->width; ++i) {
      const auto value = static_cast<double>(elements[i]);
      const double low = known.low[i], high = known.high[i];
      const double margin = high > low ? high - low : std::abs(high) / 100;
      if (value >= low - margin && value <= high + margin) continue;
      if (first_.empty()) {
        first_ = fmt::format("element {} of {} was {:g}, and in training from {:g} to {:g}", i,
                             known.column->name, value, low, high);
      }
      return true;
    }
    return false;
  });
}

std::optional<std::string> FarInputs::describe() const {
  if (count_ == 0) return std::nullopt;
  return fmt::format("{} of {} observations lay far outside what training saw; in the first, {}",
                     count_, all_, first_);
}

}  // namespace troupe

#include "weight_average.h"

#include "trace.h"
#include "troupe/ops.h"

namespace troupe {
namespace {

constexpr const char* kShareInput = "share";

Lowered trace_averaging(const OpRegistry& ops, Layout layout) {
  Trace trace(ops, layout);
  const Expr share = trace.input(kShareInput, {});
  const auto whole = [&](const char* buffer) {
    return trace.state(buffer, 0, {static_cast<std::int64_t>(layout.size())});
  };
  const Expr mean = whole(WeightAverage::kSlot);
  trace.assign(mean, mean + share * (whole(Layout::kWeights) - mean));
  return lower(trace, {});
}

std::int64_t count_in(const NamedTensors& checkpoint) {
  const auto found = checkpoint.find(WeightAverage::kCount);
  if (found == checkpoint.end()) return 0;
  if (found->second.type != TensorType{DType::i64, {}} || found->second.as<std::int64_t>()[0] < 0) {
    throw Error("its swa/count is not a count");
  }
  return found->second.as<std::int64_t>()[0];
}

}  // namespace

std::optional<WeightAverage::Settings> WeightAverage::Settings::read(const Options& options) {
  const auto start = options.optional_integer(
      "start_step", {0}, "average the weights from this step on; by default never");
  const std::int64_t every =
      options.only_if(start.has_value(), "swa.start_step is set")
          .integer("every_updates", 10, {1}, "updates between the weights that are averaged");
  if (!start) return std::nullopt;
  return Settings{*start, every};
}

void WeightAverage::add_slots(Layout& layout) {
  for (const Variable& variable : layout.variables()) {
    if (variable.trainable) layout.slot(variable, kSlot, 0);
  }
}

bool WeightAverage::take_over(NamedTensors& checkpoint) {
  if (count_in(checkpoint) == 0) return false;
  for (auto& [name, tensor] : checkpoint) {
    const auto average = checkpoint.find(name + "/" + kSlot);
    if (average != checkpoint.end()) tensor = average->second;
  }
  return true;
}

WeightAverage::WeightAverage(const Settings& settings, const OpRegistry& ops, const Layout& layout,
                             VariableStore& store)
    : settings_(settings), store_(&store), plan_(store.compile(trace_averaging(ops, layout))) {}

void WeightAverage::begin_round(std::int64_t updates_so_far) {
  updates_ = updates_so_far;
  shares_.clear();
}

void WeightAverage::after_updates(std::int64_t updates, std::int64_t steps) {
  const std::int64_t before = std::exchange(updates_, updates_ + updates);
  if (steps < settings_.start_step ||
      updates_ / settings_.every_updates == before / settings_.every_updates)
    return;
  shares_.push_back(1 / static_cast<float>(count_ + std::ssize(shares_) + 1));
  store_->device().upload(plan_.input(kShareInput).address, &shares_.back(), sizeof(float));
  plan_.run();
}

void WeightAverage::restart() {
  count_ = 0;
  store_->write(kSlot, std::vector<float>(store_->layout().size()));
}

void WeightAverage::save(NamedTensors& checkpoint) const {
  (checkpoint[kCount] = HostTensor({DType::i64, {}})).as<std::int64_t>()[0] = count_;
}

void WeightAverage::load(NamedTensors& checkpoint, std::int64_t steps) {
  count_ = steps >= settings_.start_step ? count_in(checkpoint) : 0;
  if (count_ > 0) return;
  for (const Variable* variable : store_->layout().variables_with(kSlot))
    checkpoint[variable->name + "/" + kSlot] = HostTensor(variable->type());
}

}  // namespace troupe

#include "device_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include "learning_kind.h"

namespace troupe {
namespace {

/// A larger batch is cut down to this, which keeps the CPU's side to about a second.
constexpr double kMostMultiplyAdds = 2e10;

void fill_rows(HostTensor& tensor, const std::function<double(std::int64_t element)>& draw) {
  const std::int64_t width = tensor.type.size() / tensor.type.shape[0];
  with_type(tensor.type.dtype, [&]<class T>(T) {
    std::int64_t index = 0;
    for (T& value : tensor.as<T>()) value = static_cast<T>(draw(index++ % width));
  });
}

/// Every flat buffer, by name.
using Buffers = std::map<std::string, std::vector<float>>;

struct Trial {
  Buffers before, after;
};

UpdateProgram first_update(const Model& model, std::int64_t envs, Packing packing) {
  UpdateProgram program = trace_update(model, envs, UpdatePart::whole, packing);
  program.end_after_first_minibatch();
  return program;
}

Trial try_update(const Experiment& experiment, const std::string& name, std::int64_t envs) {
  const Model& model = experiment.model;
  const std::unique_ptr<Device> device = open_device(name, experiment.cuda);
  VariableStore store(*device, model.layout);
  store.initialize(experiment.random(Stream::weights));
  UpdateRunner runner(model, store, envs, first_update(model, envs, packing_for(*device)));
  const auto read_all = [&] {
    Buffers buffers{{Layout::kWeights, {}}, {Layout::kGradients, {}}};
    for (const Slot& slot : model.layout.slots()) buffers.try_emplace(slot.kind);
    for (auto& [buffer, values] : buffers) {
      values.resize(model.layout.size());
      store.read(buffer, values);
    }
    return buffers;
  };

  Rollout rollout;
  Normalizer normalizer(model.normalized, model.env);
  const auto make_rollout = [&](std::int64_t count) -> Rollout& {
    rollout = synthetic_rollout(model, count, Random(1));
    std::vector<Moments> moments;
    for (const NormalizedColumn& column : model.normalized) {
      moments.emplace_back().measure(
          column.field ? rollout.seen[*column.field] : rollout.acted[Rollout::kReward],
          rollout.steps * rollout.envs);
    }
    normalizer.add(moments);
    normalizer.write(store, model.layout);
    return rollout;
  };
  const std::shared_ptr<void> batch =
      kind_of(experiment).load_test_batch(model, runner, envs, make_rollout);
  Trial trial{read_all()};
  // At batch -1, every part of the update that has a period of batches is due.
  runner.begin({.batch = -1}, Random(1), std::atomic<bool>(false));
  trial.after = read_all();
  return trial;
}

/// The Euclidean length of a - b between two offsets.
double distance(const std::vector<float>& a, const std::vector<float>& b, std::size_t begin,
                std::size_t end) {
  double total = 0;
  for (std::size_t i = begin; i < end; ++i) total += std::pow(double{a[i]} - b[i], 2);
  return std::sqrt(total);
}

}  // namespace

Rollout synthetic_rollout(const Model& model, std::int64_t envs, Random random) {
  Rollout rollout = model.make_rollout(model.traits.rollout_steps, envs);
  const auto within = [&](double low, double high, bool real) {
    if (high - low > 1e3) {
      low = std::clamp(-1.0, low, high - 2);
      high = low + 2;
    }
    return real ? random.uniform(low, high) : std::floor(random.uniform(low, high + 1));
  };
  for (std::size_t i = 0; i < model.env.fields.size(); ++i) {
    const Space& space = model.env.fields[i].space;
    fill_rows(rollout.seen[i], [&](std::int64_t element) {
      const std::int64_t unstacked = element / model.env.frame_stack;
      return within(space.low(unstacked), space.high(unstacked), is_real(space.type().dtype));
    });
  }
  if (model.env.mask_size > 0) {
    fill_rows(rollout.seen[model.env.fields.size()], [](std::int64_t) { return 1; });
  }

  const Space& actions = model.env.spec().action;
  const bool continuous = model.env.is_continuous();
  const auto choices = [&](std::int64_t part) {
    return actions.high(part) - actions.low(part) + 1;
  };
  double log_prob = 0;  // near that of a new policy, which keeps importance ratios near 1
  for (std::int64_t part = 0; part < model.env.action_type().size(); ++part) {
    log_prob -= continuous ? 1.1 : std::log(choices(part));
  }
  const auto rarely = [&](std::int64_t) { return random.below(10) == 0 ? 1 : 0; };
  fill_rows(rollout.acted[Rollout::kAction], [&](std::int64_t part) {
    return continuous ? random.uniform(-1, 1) : std::floor(random.uniform(0, choices(part)));
  });
  fill_rows(rollout.acted[Rollout::kLogProb], [&](std::int64_t) { return log_prob; });
  fill_rows(rollout.acted[Rollout::kReward], [&](std::int64_t) { return random.uniform(-1, 1); });
  fill_rows(rollout.acted[Rollout::kTerminated], rarely);
  fill_rows(rollout.seen[model.first_column], rarely);

  // The first step is cut short, with what was seen before it as the final observation.
  rollout.acted[Rollout::kTerminated].as<float>()[0] = 0;
  rollout.acted[Rollout::kTruncated].as<float>()[0] = 1;
  rollout.add_final(0, rollout.seen, 0);
  return rollout;
}

std::optional<double> check_against_cpu(const Experiment& experiment, const std::string& device) {
  const Model& model = experiment.model;
  const auto all_envs = static_cast<double>(experiment.update_envs());
  const double work = first_update(model, experiment.update_envs(), Packing::tight).multiply_adds();
  const auto unit = static_cast<double>(model.drawn_steps());
  const double envs =
      std::clamp(unit * std::floor(all_envs * kMostMultiplyAdds / work / unit), unit, all_envs);
  const Trial actual = try_update(experiment, device, static_cast<std::int64_t>(envs));
  const Trial expected = try_update(experiment, "cpu", static_cast<std::int64_t>(envs));

  // Rounding switches a few ReLUs, so gradients differ by far more than one rounding error. A step
  // that follows their signs alone, as Adam's first does, differs by the root of that.
  // It also flips a few of the signs that binary layers take, which is coarser still.
  // The eight times larger errors of bf16 switch eight times as many, which adds in squares.
  const bool is_binary = std::ranges::any_of(model.layout.variables(), &Variable::bound);
  const Precision precision = experiment.cuda.precision;
  const double gradient_share = precision == Precision::bf16                ? 0.5
                                : precision == Precision::tf32 || is_binary ? 0.2
                                                                            : 0.02;
  const std::vector<float> zeros(model.layout.size());
  double worst = 0;
  for (const auto& [buffer, after] : expected.after) {
    const std::vector<float>& before = expected.before.at(buffer);
    const double share = buffer == Layout::kGradients ? gradient_share : std::sqrt(gradient_share);
    const double whole_change = distance(after, before, 0, after.size());
    if (!std::isfinite(whole_change)) return std::nullopt;
    for (const Variable& variable : model.layout.variables()) {
      const auto length = [&](const std::vector<float>& a, const std::vector<float>& b) {
        return distance(a, b, variable.offset, variable.end);
      };
      const double change = std::max(length(after, before), 1e-3 * whole_change);
      const double allowed = share * change + 1e-6 * length(after, zeros);
      const double difference = length(actual.after.at(buffer), after);
      if (!(difference <= allowed)) {
        throw DeviceError(fmt::format(
            "{} disagrees with the CPU on one update: the {} of {} differ by {:.3g}, where {:.3g} "
            "is allowed",
            device, buffer, variable.name, difference, allowed));
      }
      if (difference > 0) worst = std::max(worst, difference / allowed);
    }
  }
  return worst;
}

}  // namespace troupe

#include "env_check.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "env_runner.h"

namespace troupe {
namespace {

constexpr int kEnvs = 2;

std::vector<HostTensor> make_seen(const EnvSetup& setup) {
  std::vector<HostTensor> seen;
  seen.reserve(setup.fields.size() + 1);
  for (const Field& field : setup.fields) {
    seen.emplace_back(TensorType{field.stacked.dtype, {kEnvs, field.stacked.size()}});
  }
  if (setup.mask_size > 0) seen.emplace_back(TensorType{DType::u8, {kEnvs, setup.mask_size}});
  return seen;
}

struct Trial {
  Trial(const EnvSetup& setup, std::uint64_t seed)
      : seen(make_seen(setup)), runner(setup, {0, kEnvs, Random(seed)}, seen) {}

  bool agrees_with(const Trial& other) const {
    const auto same = [](const Outcome& a, const Outcome& b) {
      return a.reward == b.reward && a.terminated == b.terminated && a.truncated == b.truncated;
    };
    return seen == other.seen &&
           std::ranges::equal(runner.outcomes(), other.runner.outcomes(), same);
  }

  std::vector<HostTensor> seen;
  EnvRunner runner;
};

HostTensor random_actions(const EnvSetup& setup, const Trial& trial, Random& random) {
  const Space& space = setup.spec().action;
  const std::int64_t parts = space.type().size();
  const std::uint8_t* mask =
      setup.mask_size > 0 ? trial.seen.back().as<std::uint8_t>().data() : nullptr;
  std::vector<double> values;
  for (std::int64_t i = 0; i < kEnvs * parts; ++i) {
    const double low = space.low(i % parts);
    const double high = space.high(i % parts);
    if (setup.is_continuous()) {
      values.push_back(high - low < 1e30 ? random.uniform(low, high)
                                         : std::clamp(random.normal(), low, high));
      continue;
    }
    const auto count = static_cast<int>(setup.action_counts[i % parts]);
    int choice = random.below(count);
    if (mask != nullptr) {
      while (mask[choice] == 0) choice = (choice + 1) % count;
      mask += count;
    }
    values.push_back(low + choice);
  }
  return HostTensor::from_values({setup.action_type().dtype, {kEnvs, parts}}, values);
}

std::optional<std::string> bounds_fault(const EnvSetup& setup, const Trial& trial) {
  for (std::size_t i = 0; i < setup.fields.size(); ++i) {
    const std::vector<std::byte>& bytes = trial.seen[i].bytes;
    for (std::size_t at = 0; at < bytes.size(); at += bytes.size() / kEnvs) {
      if (const auto fault = value_fault(setup.fields[i].space, &bytes[at], true)) {
        return setup.fields[i].label() + " " + *fault;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

EnvReport check_environment(const EnvSetup& setup, std::int64_t steps, double seconds) {
  EnvSetup unstacked = setup;
  unstacked.frame_stack = 1;
  for (Field& field : unstacked.fields) field.stacked = field.space.type();

  // The twin has the same seed. The heir has another, and takes over the saved state at each step.
  Trial first(unstacked, 1);
  Trial twin(unstacked, 1);
  Trial heir(unstacked, 2);
  std::optional<std::string> out_of_bounds;
  bool repeatable = true;
  bool restorable = true;
  EnvReport report;
  Random random(3);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  for (; report.steps < steps && std::chrono::steady_clock::now() < deadline; ++report.steps) {
    first.runner.start_episodes();
    if (!out_of_bounds) out_of_bounds = bounds_fault(unstacked, first);
    const HostTensor actions = random_actions(unstacked, first, random);
    std::vector<std::byte> state;
    ByteWriter writer(state);
    first.runner.save(writer);
    first.runner.step(actions);
    if (!out_of_bounds) out_of_bounds = bounds_fault(unstacked, first);

    if (repeatable) {
      twin.runner.start_episodes();
      twin.runner.step(actions);
      repeatable = twin.agrees_with(first);
    }
    ByteReader reader(state);
    report.saves = heir.runner.load(reader);
    if (report.saves && restorable && repeatable) {
      heir.runner.step(actions);
      restorable = heir.agrees_with(first);
      // Leaves the heir in another state than the one that it loads next.
      heir.runner.start_episodes();
      heir.runner.step(random_actions(unstacked, heir, random));
    }
  }

  if (out_of_bounds) report.findings.push_back(*out_of_bounds);
  if (!repeatable) report.findings.emplace_back("the same seed and actions gave different results");
  if (!restorable)
    report.findings.emplace_back("after save and load, a step gave a different result");
  return report;
}

}  // namespace troupe

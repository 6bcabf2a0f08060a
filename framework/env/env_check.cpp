#include "env_check.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace troupe {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<HostTensor> make_seen(const EnvSetup& setup, int envs) {
  std::vector<HostTensor> seen;
  seen.reserve(setup.fields.size() + 1);
  for (const Field& field : setup.fields) {
    seen.emplace_back(TensorType{field.stacked.dtype, {envs, field.stacked.size()}});
  }
  if (setup.mask_size > 0) seen.emplace_back(TensorType{DType::u8, {envs, setup.mask_size}});
  return seen;
}

/// Random play. Each environment has its own stream of actions, whatever the seed and the batch.
class Trial {
 public:
  Trial(const EnvSetup& setup, const EnvCheck& check, std::uint64_t seed, int envs)
      : setup_(&setup),
        envs_(envs),
        seen_(make_seen(setup, envs)),
        // The first has the same place alone as it has beside another.
        runner_(setup,
                {.count = envs,
                 .seed = Random(seed),
                 .hooks = check.hooks,
                 .places = std::max(envs, 2)},
                seen_),
        actions_({setup.action_type().dtype, {envs, setup.action_type().size()}}) {
    start_episodes();
    working_ = {};
  }

  /// Plays until either limit, and gives what the first environment showed at each step.
  std::vector<std::size_t> play(std::int64_t steps, double seconds = 1e9) {
    std::vector<std::size_t> history;
    const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
    while (std::ssize(history) < steps && Clock::now() < deadline) {
      look();
      const std::size_t before = digest();
      step(steps_);
      look();
      for (int env = 0; report != nullptr && env < envs_; ++env)
        report->rewards.add(runner_.outcomes()[env].reward);
      history.push_back(3 * before + digest());
      start_episodes();
    }
    return history;
  }

  void warm_up_and_time(double seconds) {
    for (const double share : {0.1, 1.0}) {
      working_ = {};
      steps_ = 0;
      const auto deadline = Clock::now() + std::chrono::duration<double>(share * seconds);
      do {
        step(steps_);
        start_episodes();
      } while (Clock::now() < deadline);
    }
  }
  double steps_per_second() const {
    return static_cast<double>(steps_ * envs_) / std::chrono::duration<double>(working_).count();
  }

  /// A saved state, and what the step after it showed.
  struct Handover {
    std::vector<std::byte> state;
    std::vector<HostTensor> seen;
    std::int64_t step;
    std::size_t digest;
  };

  /// One for each step, within a limit on their memory.
  std::vector<Handover> hand_over(std::int64_t steps) {
    std::vector<Handover> handovers;
    for (std::size_t bytes = 0; std::ssize(handovers) < steps && bytes < 256 << 20;) {
      Handover& handover = handovers.emplace_back(Handover{{}, seen_, steps_});
      ByteWriter writer(handover.state);
      runner_.save(writer);
      step(steps_);
      handover.digest = digest();
      start_episodes();
      bytes += handover.state.size();
      for (const HostTensor& column : seen_) bytes += column.bytes.size();
    }
    return handovers;
  }

  /// Unset if the environment saved nothing.
  std::optional<bool> repeats(const Handover& handover) {
    ByteReader reader(handover.state);
    if (!runner_.load(reader)) return std::nullopt;
    for (std::size_t i = 0; i < seen_.size(); ++i)
      std::ranges::copy(handover.seen[i].bytes, seen_[i].bytes.begin());
    step(handover.step);
    const bool same = digest() == handover.digest;
    start_episodes();
    play(1);  // leaves it in another state than the one that it loads next
    return same;
  }

  std::optional<std::string> out_of_bounds;
  EnvReport* report = nullptr;  ///< Gets the extents of what is seen, if set.
  bool scribbles = false;       ///< Whether to change the observations before each step.

 private:
  /// With values that every space could hold.
  void scribble() {
    for (std::size_t i = 0; i < seen_.size(); ++i) {
      const Space* space = i < setup_->fields.size() ? &setup_->fields[i].space : nullptr;
      with_type(seen_[i].type.dtype, [&]<class T>(T) {
        const std::span<T> values = seen_[i].as<T>();
        for (std::size_t at = 0; at < values.size(); ++at) {
          const bool is_code = space != nullptr && space->kind() != Space::Kind::box;
          values[at] = static_cast<T>(is_code ? space->high(at % space->type().size()) : 1);
        }
      });
    }
  }

  template <class Call>
  void complete(Call call) {
    const auto start = Clock::now();
    while (!call()) {
    }
    working_ += Clock::now() - start;
  }
  void start_episodes() {
    complete([&] { return runner_.start_episodes(); });
    runner_.finished().clear();
  }
  void step(std::uint64_t key) {
    for (int env = 0; env < envs_; ++env) choose_action(env, Random(key).fork(env));
    if (scribbles) scribble();
    complete([&] { return runner_.step(actions_); });
    ++steps_;
  }

  void choose_action(int env, Random random) {
    const Space& space = setup_->spec().action;
    const std::int64_t parts = space.type().size();
    const std::uint8_t* mask =
        setup_->mask_size > 0 ? &seen_.back().as<std::uint8_t>()[env * setup_->mask_size] : nullptr;
    for (std::int64_t part = 0; part < parts; ++part) {
      if (setup_->is_continuous()) {
        actions_.as<float>()[env * parts + part] =
            static_cast<float>(random_action(space, part, random));
        continue;
      }
      const auto count = static_cast<int>(setup_->action_counts[part]);
      int choice = random.below(count);
      if (mask != nullptr) {
        while (mask[choice] == 0) choice = (choice + 1) % count;
        mask += count;
      }
      actions_.as<std::int32_t>()[env * parts + part] = static_cast<int>(space.low(part)) + choice;
    }
  }

  std::size_t digest() const {
    const Outcome& outcome = runner_.outcomes()[0];
    std::size_t hash = std::hash<double>()(outcome.reward) + (outcome.terminated ? 1 : 0) +
                       (outcome.truncated ? 2 : 0);
    for (const HostTensor& column : seen_) {
      const std::string_view row(column.as<char>().data(), column.bytes.size() / envs_);
      hash = 31 * hash + std::hash<std::string_view>()(row);
    }
    return hash;
  }

  void look() {
    for (std::size_t i = 0; report != nullptr && i < setup_->fields.size(); ++i) {
      std::vector<Extent>& extents = report->inputs[i];
      with_type(seen_[i].type.dtype, [&]<class T>(T) {
        std::size_t element = 0;
        for (const T value : seen_[i].as<T>()) {
          extents[element].add(static_cast<double>(value));
          if (++element == extents.size()) element = 0;
        }
      });
      const std::vector<std::byte>& bytes = seen_[i].bytes;
      for (std::size_t at = 0; at < bytes.size() && !out_of_bounds; at += bytes.size() / envs_) {
        if (const auto fault = value_fault(setup_->fields[i].space, &bytes[at], true)) {
          out_of_bounds = setup_->fields[i].label() + " " + *fault;
        }
      }
    }
  }

  const EnvSetup* setup_;
  int envs_;
  std::vector<HostTensor> seen_;
  EnvRunner runner_;
  HostTensor actions_;
  std::int64_t steps_ = 0;
  Clock::duration working_{};
};

std::vector<std::size_t> first_trial(const EnvSetup& setup, const EnvCheck& check,
                                     EnvReport& report) {
  Trial trial(setup, check, 1, setup.fixed_batch.value_or(check.alone ? 1 : 2));
  for (const Field& field : setup.fields) report.inputs.emplace_back(field.stacked.size());
  trial.report = &report;
  std::vector<std::size_t> history = trial.play(check.steps, check.seconds);
  report.steps = std::ssize(history);
  report.steps_per_second = trial.steps_per_second();
  if (trial.out_of_bounds) report.findings.push_back(*trial.out_of_bounds);
  return history;
}

/// Whether a second instance, given a saved state of the first, takes the same next step. Unset if
/// the environment saves nothing. The two never exist at once.
std::optional<bool> saves_all_state(const EnvSetup& setup, const EnvCheck& check,
                                    std::int64_t steps) {
  const int envs = check.alone ? 1 : 2;
  const std::vector<Trial::Handover> handovers = Trial(setup, check, 1, envs).hand_over(steps);
  Trial heir(setup, check, 2, envs);
  for (const Trial::Handover& handover : handovers) {
    if (const std::optional<bool> same = heir.repeats(handover); same != true) return same;
  }
  return true;
}

}  // namespace

EnvReport check_environment(const EnvSetup& setup, const EnvCheck& check) {
  EnvSetup unstacked = setup;
  unstacked.frame_stack = 1;
  for (Field& field : unstacked.fields) field.stacked = field.space.type();

  EnvReport report;
  const std::vector<std::size_t> history = first_trial(unstacked, check, report);
  if (setup.fixed_batch) return report;
  const auto repeats_with = [&](std::uint64_t seed, int envs) {
    return Trial(unstacked, check, seed, envs).play(report.steps) == history;
  };
  bool sound = false;
  if (!repeats_with(1, check.alone ? 1 : 2)) {
    report.findings.emplace_back(
        "the same seed and actions gave different results, so it ignores its seed");
  } else if (!check.alone && !repeats_with(1, 1)) {
    report.findings.emplace_back(
        "one instance plays differently beside another, so they share state, such as a static or "
        "class variable or a global random generator; unless it is only the last, give each a "
        "process of its own, with actors.envs_each of 1 and, for a plug-in, env.isolated");
  } else {
    sound = true;
    if (repeats_with(2, 1)) {
      report.findings.emplace_back(
          "another seed gave the same episodes, so it ignores its seed, unless nothing in it is "
          "random");
    }
  }

  if (setup.in_process && sound) {
    Trial scribbled(unstacked, check, 1, 1);
    scribbled.scribbles = true;
    sound = scribbled.play(report.steps) == history;
    if (!sound) report.findings.emplace_back("a step leaves a part of its observation unwritten");
  }
  if (setup.in_process) {
    const std::optional<bool> same = saves_all_state(unstacked, check, report.steps);
    report.saves = same.has_value();
    if (sound && same == false) {
      report.findings.emplace_back("after save and load, a step gave a different result");
    }
  }
  if (check.timed_batch > 0) {
    Trial timed(unstacked, check, 1, check.timed_batch);
    timed.warm_up_and_time(check.seconds);
    report.steps_per_second = timed.steps_per_second();
  }
  return report;
}

}  // namespace troupe

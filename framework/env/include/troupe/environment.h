// What an environment implements. The framework owns resets, time limits, seeds and the scaling of
// actions, so an environment only states its rules.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "troupe/bytes.h"
#include "troupe/random.h"
#include "troupe/space.h"

namespace troupe {

struct GameSpec;

struct Outcome {
  double reward = 0;
  bool terminated = false;  ///< The task itself ended, so no reward can follow.
  bool truncated = false;   ///< It was cut short. The framework sets this at the time limit.
};

struct EnvSpec {
  Space observation;
  Space action;                          ///< Anything but a Dict or a Tuple.
  std::int64_t time_limit = 0;           ///< The default of env.time_limit; 0 is none.
  bool action_masks = false;             ///< Whether every observation comes with a mask.
  std::vector<std::string> metrics;      ///< Names for what `Environment::metrics` reports.
  std::shared_ptr<const GameSpec> game;  ///< Set for several players; see troupe/game.h.
  /// For "agent.her". It gives the reward of a step that achieves one goal while another is
  /// desired, and whether that ends the task. Any thread may call it.
  std::function<Outcome(std::span<const float> achieved, std::span<const float> desired)>
      judge_goal;
  /// The fields of the observation, a Dict, that hold those two.
  std::string achieved_goal = "achieved_goal", desired_goal = "desired_goal";
  /// The default of env.critic_only: fields that the policy must not see, such as labels.
  std::vector<std::string> critic_only;
};

/// Where one environment writes an observation. Write all of it every time.
class Observation {
 public:
  /// The memory of one leaf of the space for a whole batch.
  struct Buffer {
    DType dtype;
    std::size_t size;  ///< Elements for each environment.
    void* data;
  };

  Observation(std::span<const Buffer> fields, const Buffer& mask, int env)
      : fields_(fields), mask_(&mask), env_(static_cast<std::size_t>(env)) {}

  /// A leaf of the space; those of a Dict or Tuple are numbered depth first. Throws `Error` unless
  /// `T` is its element type.
  template <class T>
  std::span<T> field(std::size_t index = 0) const {
    const auto is_t = [](auto zero) { return std::is_same_v<decltype(zero), T>; };
    if (index >= fields_.size() || !with_type(fields_[index].dtype, is_t)) reject_field(index);
    return {static_cast<T*>(fields_[index].data) + env_ * fields_[index].size, fields_[index].size};
  }
  /// A leaf as memory, whatever its element type.
  std::span<std::byte> bytes(std::size_t index = 0) const;
  /// Writes a whole leaf, of any element type.
  void set(std::initializer_list<double> values, std::size_t index = 0) const {
    if (index >= fields_.size() || values.size() != fields_[index].size) reject_field(index);
    if (fields_[index].dtype != DType::f32) return set_other(values, index);
    float* to = static_cast<float*>(fields_[index].data) + env_ * values.size();
    for (const double value : values) *to++ = static_cast<float>(value);
  }
  /// 1 for each allowed choice and 0 for each forbidden one. The parts of a MultiDiscrete action
  /// lie side by side, and each part of a MultiBinary action has two entries.
  std::span<std::uint8_t> action_mask() const;

 private:
  void set_other(std::initializer_list<double> values, std::size_t index) const;
  [[noreturn]] void reject_field(std::size_t index) const;

  std::span<const Buffer> fields_;
  const Buffer* mask_;
  std::size_t env_;
};

/// An action in the environment's own units. It always lies in the action space.
struct Action {
  std::span<const std::int32_t> choices;  ///< For Discrete, MultiDiscrete and MultiBinary.
  std::span<const float> values;          ///< For a Box.
};

/// What an environment looks like, for `troupe render`.
struct Picture {
  int width = 0, height = 0;
  std::vector<std::uint8_t> rgb;  ///< [height, width, 3], from the top. Empty if it cannot draw.
  double seconds = 0.05;          ///< How long one step is shown.
  std::string text;  ///< Optional: the same for a terminal, as `troupe play` shows a game.
};

/// One environment. It may be called from different threads, but never from two at once.
class Environment {
 public:
  virtual ~Environment() = default;

  /// Optional, for dividing tasks: this environment is number `place` of the `places` that play
  /// together in this process. It is called before any other method, and never with env.isolated.
  virtual void take_place(int /*place*/, int /*places*/) {}

  /// Starts an episode. Draw from `random` alone: it is seeded and saved for you.
  virtual void reset(Random& random, Observation observation) = 0;
  virtual Outcome step(Action action, Random& random, Observation observation) = 0;

  /// Fills in a value for each name in the spec. It may be called after any step, and the values
  /// after an episode's last one count. NaN means that a metric does not apply to this episode.
  virtual void metrics(std::span<double> /*values*/) const {}

  /// Optional: draws the present state, always at the same size. Training never calls it.
  virtual Picture render() const { return {}; }

  /// Optional, for exact resumes: write all state and return true. It runs after every rollout.
  virtual bool save(ByteWriter& /*writer*/) const { return false; }
  virtual void load(ByteReader& /*reader*/) {}
};

/// A base that saves and loads an environment whose whole state is one plain struct.
template <PlainData State>
class EnvironmentWith : public Environment {
 public:
  bool save(ByteWriter& writer) const final {
    writer.write(state_);
    return true;
  }
  void load(ByteReader& reader) final { reader.read(state_); }

 protected:
  State state_{};
};

/// The caller's memory for one step or reset of a batch.
class BatchStep {
 public:
  virtual ~BatchStep() = default;

  /// The environments that take part, in ascending order.
  virtual std::span<const int> envs() const = 0;
  /// The action to apply. It is not available in a reset.
  virtual Action action(int env) = 0;
  virtual Random& random(int env) = 0;
  /// Also marks `env` as the one at work, so that an exception or a hang is attributed to it.
  virtual Observation observation(int env) = 0;
  /// Where to write the step's outcome, which starts as zero.
  virtual Outcome& outcome(int env) = 0;
  /// Calling the result makes the framework call `EnvBatch::receive` again. Any thread may call a
  /// copy of it, at any time.
  virtual const std::function<void()>& wake() const = 0;
};

/// Several environments behind one object, for simulators that step them together or elsewhere.
/// The methods mean what they do in `Environment`.
class EnvBatch {
 public:
  virtual ~EnvBatch() = default;

  /// These start a reset or a step, which is complete when `receive` returns true.
  virtual void reset(BatchStep& step) = 0;
  virtual void send(BatchStep& step) = 0;
  /// Returns true once the observations and outcomes are written. Rather than wait, return false
  /// and see that `step.wake()` is called later: the thread then does other work.
  virtual bool receive(BatchStep& /*step*/) { return true; }

  /// It is called once for each environment, before any other method.
  virtual void take_place(int /*env*/, int /*place*/, int /*places*/) {}
  virtual void metrics(int /*env*/, std::span<double> /*values*/) const {}
  virtual Picture render(int /*env*/) const { return {}; }
  virtual bool save(ByteWriter& /*writer*/) const { return false; }
  virtual void load(ByteReader& /*reader*/) {}
};

namespace detail {
struct ResidentKernels;
}

/// A configured kind of environment. `make` may be called from several threads at once.
struct EnvFactory {
  /// Makes a factory whose batches consist of plain `Environment` objects.
  static EnvFactory of(EnvSpec spec, std::function<std::unique_ptr<Environment>()> make_one);

  EnvSpec spec;
  std::function<std::unique_ptr<EnvBatch>(int count)> make;
  std::shared_ptr<detail::ResidentKernels>
      resident;  ///< Set by `resident_env`, in troupe/resident.h.
};

}  // namespace troupe

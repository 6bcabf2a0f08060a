// A run's policy, for a program that links Troupe::troupe. `StoredRun::policy` gives one.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "troupe/environment.h"

namespace troupe {

/// Acts on batches of observations with the tuned CPU kernels. Use it from one thread at a time.
class TrainedPolicy {
 public:
  /// Each array holds `rows` rows, one after another.
  struct Request {
    std::int64_t rows = 1;
    /// One array for each leaf of the observation space, depth first, in the leaf's element type.
    /// They are as the environment gives them: not normalised or stacked. One that only a critic
    /// sees may be empty, and a value that depends on it is then left out.
    std::vector<std::span<const std::byte>> observations;
    /// As `Observation::action_mask`. If it is empty, every action is allowed.
    std::span<const std::uint8_t> mask;
    /// Recurrent state and earlier frames, `state_size` to a row, which `act` advances. A row of
    /// zeros begins an episode.
    std::span<float> state;
    bool sample = false;     ///< Explores as the agent did at the end of training.
    double temperature = 0;  ///< Above 0, samples with this temperature instead.
    bool value = false;      ///< Whether to compute the values.
  };
  /// By name: "action", in the environment's units; "value" and each "output/NAME" of the agent's,
  /// if values were asked for; and those of "probabilities", "q_values", "mean" and "deviation"
  /// that the agent has.
  using Answer = std::map<std::string, std::vector<float>>;

  struct Weights {
    Shape shape;
    std::vector<float> values;
  };

  virtual ~TrainedPolicy() = default;

  virtual const EnvSpec& spec() const = 0;
  virtual std::int64_t state_size() const = 0;
  /// Fixes what is sampled from now on. At first the seed is the run's.
  virtual void seed(std::int64_t seed) = 0;
  /// Throws `ConfigError` for a wrong request, or if the network's result is not finite.
  virtual Answer act(const Request& request) = 0;
  /// Every variable by its name, the statistics of normalisation among them.
  virtual std::map<std::string, Weights> weights() = 0;
};

}  // namespace troupe

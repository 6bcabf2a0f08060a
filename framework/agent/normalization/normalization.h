// Makes learning independent of the units of observations and rewards. A graph reads each such
// column as (value - mean) / standard deviation. Both are variables, and travel with the weights.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "env_setup.h"
#include "moments.h"
#include "rollout.h"
#include "troupe/agent.h"
#include "variable_store.h"

namespace troupe {

/// The config's "normalize" section.
struct NormalizeSettings {
  static NormalizeSettings read(const Options& options, const Options& network, const EnvSetup& env,
                                const AgentTraits& traits);

  bool covers(const Field& field) const {
    return field.is_u8_image()
               ? images
               : observations && field.space.kind() == Space::Kind::box && !field.is_set_mask;
  }

  bool observations = false, images = false, rewards = false;
  bool unit_free = true;       ///< If not, it follows Stable-Baselines3's VecNormalize.
  bool siamese = false;        ///< Whether fields of one shape go through the same layers.
  bool swaps_goals = false;    ///< Whether achieved goals are shown in the place of desired ones.
  bool for_each_task = false;  ///< Whether each task of a run has statistics of its own.
};

/// A field of the observation, or the discounted return.
struct NormalizedColumn {
  static constexpr const char* kScope = "normalize/";
  static constexpr const char* kReturn = "return";

  static std::vector<NormalizedColumn> all_of(const NormalizeSettings& settings,
                                              const EnvSetup& env);

  /// Measures its field in the first `rows` rows of a table. The padding of a set does not count.
  void measure(const EnvSetup& env, const Table& seen, std::int64_t rows, Moments& moments) const;

  std::string mean_name() const { return scope + name + "/mean"; }
  std::string deviation_name() const { return scope + name + "/deviation"; }

  math::Scaling scaling() const {
    return !unit_free ? math::Scaling::clipped
           : field    ? math::Scaling::input
                      : math::Scaling::returns;
  }
  /// Whether its statistics must include a batch before that is learned from: a first large reward
  /// needs its scale at once. Observations keep those that the actors used, unless they had none.
  bool is_written_ahead(bool has_data) const { return unit_free && !(field && has_data); }

  std::string name;
  std::int64_t width = 1;
  std::optional<std::size_t> field;  ///< Unset for the discounted return.
  bool unit_free = true;
  double first_deviation = kNoScale;  ///< The standard deviation before any data.
  /// Other columns whose values count as this one's too, so that shared layers read them alike.
  std::vector<std::size_t> twins;
  bool for_each_task = false;
  std::string scope = kScope;
};

/// The running statistics of a model's normalised columns.
class Normalizer {
 public:
  /// `env` must outlive it.
  Normalizer(std::vector<NormalizedColumn> columns, const EnvSetup& env);

  /// Merges in new data. `moments` has an entry for each column.
  void add(std::span<const Moments> moments);
  /// Sets the variables that graphs read. The normaliser must outlive the upload to the device.
  void write(VariableStore& store, const Layout& layout);
  /// Before a batch is learned from, sets the statistics that must include it already. The device
  /// must have finished the previous call's upload.
  void write_ahead(const std::vector<std::span<const Moments>>& batch, VariableStore& store,
                   const Layout& layout);

  void save(NamedTensors& checkpoint) const;
  /// Takes the statistics of those columns that the checkpoint has.
  void load(const NamedTensors& checkpoint);

  const std::vector<Moments>& moments() const { return moments_; }
  std::vector<Moments>& moments() { return moments_; }

 private:
  /// Host memory for statistics that are being uploaded.
  struct Values {
    std::vector<float> means, deviations;
  };

  void merge_into(Moments& total, std::size_t column, std::span<const Moments> moments) const;
  void write(const NormalizedColumn& column, const Moments& moments, Values& values,
             VariableStore& store, const Layout& layout) const;

  std::vector<NormalizedColumn> columns_;
  const EnvSetup* env_;
  std::vector<Moments> moments_;
  std::vector<Values> written_, written_ahead_;
  Moments with_batch_;
};

}  // namespace troupe

// Learning from records: nobody plays, and one actor reads batches of steps from files.
#include <fmt/core.h>
#include "learning_kind.h"

namespace troupe {
namespace {

class FromRecords final : public LearningKind {
  std::unique_ptr<Collector> make_collector(const CollectorSetup& setup) const override {
    return collect_records(setup);
  }

  /// Checks the data by reading the first step of every file.
  void prepare(const Experiment& experiment) const override {
    const DataSettings& data = experiment.data.value();
    try {
      std::vector<std::byte> rows;
      for (const std::string& file : data.find_files()) {
        rows.clear();
        StepReader(file, experiment.model.env, data.features, data.discounting).read(1, rows);
      }
    } catch (const Error& error) {
      throw ConfigError(error.what());
    }
  }

  std::string describe_source(const Experiment& experiment) const override {
    return fmt::format("from {} file(s) of recorded steps",
                       experiment.data.value().find_files().size());
  }

  bool plays() const override { return false; }
  const char* describe_resume(bool /*env_saves*/) const override { return "goes on in mid-epoch"; }

  std::string describe_batch(const Experiment& experiment) const override {
    return fmt::format("{} recorded steps, from {} file(s)", experiment.update_envs(),
                       experiment.data.value().find_files().size());
  }

  MemoryUse memory(const Experiment& experiment, const ActorSettings& actors) const override {
    MemoryUse use = LearningKind::memory(experiment, actors);
    use.learner += step_bytes(experiment.model) *
                   static_cast<double>(experiment.data.value().capacity *
                                       (experiment.model.traits.recorded_rewards ? 2 : 1));
    return use;
  }
};

}  // namespace

const LearningKind& from_records() {
  static const FromRecords kind;
  return kind;
}

}  // namespace troupe

#pragma once

#include <cmath>

#include "troupe/director.h"

namespace troupe::pathnet {

/// The numbers of `active` modules for each layer in turn. Mutation can make them repeat.
using Path = std::vector<std::int32_t>;

/// A variant has one of these for each module, a layer after another.
enum Use : std::uint8_t { kIdle, kTrained, kFrozen };

struct Settings {
  int layers, modules, active;
  int episodes, rivals;
  double mutation_rate, reuse_chance;
};

// The prefixes of the names of variables.
inline std::string module_prefix(std::int64_t layer, std::int64_t module) {
  return "layer" + std::to_string(layer) + "/module" + std::to_string(module) + "/";
}
inline std::string task_prefix(std::int64_t task) { return "task" + std::to_string(task) + "/"; }

/// Each actor owns a path. One that finds a better among some rivals takes a mutated copy of that.
class Tournament final : public Director {
 public:
  Tournament(const Settings& settings, Random random) : settings_(settings), random_(random) {}

  Variant variant_for(int actor) override;
  void hear(int actor, const Variant& variant, double episode_return) override;
  void dismiss(int actor) override;
  Variant best() const override { return variant_of(champion_); }
  std::vector<std::string> begin_next_task() override;

  std::vector<std::pair<std::string, double>> metrics() const override;
  std::string picture() const override;

  void save(ByteWriter& writer) const override;
  void load(ByteReader& reader) override;

 private:
  struct Score {
    double total = 0;  ///< Of the episodes since the last contest.
    std::int64_t episodes = 0;
    double fitness = -HUGE_VAL;  ///< Until the path has played all its episodes once.
  };
  struct Entrant {
    Path path;
    Score score;
  };

  Path random_path();
  Path mutated(Path path);
  void contest(Entrant& challenger);
  Variant variant_of(const Path& path) const;

  Settings settings_;
  Random random_;
  std::vector<Entrant> entrants_;  ///< By actor. A path outlasts its actor, for the next to take.
  std::vector<Path> frozen_;       ///< One for each task that has ended.
  Path champion_ = random_path();
  std::int64_t replacements_ = 0;
};

/// A panel for each task, as an SVG document. The last of `best` is that of the present task.
std::string draw_paths(const Settings& settings, const std::vector<Path>& best,
                       const std::vector<Path>& population);

}  // namespace troupe::pathnet

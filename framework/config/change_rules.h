// What it means for a run if an option has another value when the run is resumed. Each option says
// so where it is read, as in `on_change(options, change::kTask).integer(...)`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "troupe/options.h"

namespace troupe {

/// Effects, which can be combined. An option without any may change freely.
namespace change {
constexpr unsigned kRefused = 1U << 0;
constexpr unsigned kRefusedAfterCheckpoint = 1U << 1;
/// It gives only the first value of a variable, so it is refused once there is a checkpoint.
constexpr unsigned kOnlyFirstValue = 1U << 2;
/// Trained weights would mean something else, so `--from` and `eval --set` refuse it too.
constexpr unsigned kOtherNetwork = 1U << 3;
/// Returns no longer compare with those before, so the recent episodes are forgotten.
constexpr unsigned kOtherReturns = 1U << 4;
constexpr unsigned kNewEpisodes = 1U << 5;
constexpr unsigned kForgetsMetrics = 1U << 6;
constexpr unsigned kEmptiesReplay = 1U << 7;
constexpr unsigned kRetiresBest = 1U << 8;
/// It says only where the user's code lies or runs, and does not count as a change.
constexpr unsigned kOnlyLocation = 1U << 9;
/// Its default follows the machine, so a requeued job may have changed it by itself.
constexpr unsigned kFollowsMachine = 1U << 10;

constexpr unsigned kWeights = kOtherNetwork | kRefusedAfterCheckpoint | kRetiresBest;
constexpr unsigned kTask = kOtherReturns | kNewEpisodes | kEmptiesReplay | kRetiresBest;
}  // namespace change

/// The effects that the options of one config have declared, by dotted path.
class ChangeRules {
 public:
  /// The effects hold for every option within the path that does not declare its own.
  void declare(const std::string& path, unsigned effects) { effects_[path] = effects; }
  /// Within the path, only these effects count.
  void limit(const std::string& path, unsigned effects) { limits_[path] = effects; }

  bool has(const std::string& path, unsigned effect) const;
  /// The first of the paths that has the effect.
  std::optional<std::string> first_with(unsigned effect,
                                        const std::vector<std::string>& paths) const;

 private:
  std::map<std::string, unsigned> effects_, limits_;
};

/// Returns a view of `options` in which every option or section that is read has these effects.
Options on_change(Options options, unsigned effects);
/// Declares the effects of an option that has been read, for when they depend on later options.
void declare_change(const Options& options, std::string_view name, unsigned effects);
/// Limits the effects within a section that matters less, such as the evaluations' environment.
void limit_changes(const Options& options, std::string_view name, unsigned effects);

}  // namespace troupe

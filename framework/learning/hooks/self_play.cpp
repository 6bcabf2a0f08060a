// Keeps the pool of past snapshots that actors draw their opponents from, and rates them.
#include <fmt/core.h>

#include <algorithm>

#include "learner_hook.h"
#include "ratings.h"

namespace troupe {
namespace {

constexpr const char* kPoolTensor = "state/pool";
std::string prefix_of_member(std::int64_t version) {
  return fmt::format("state/pool/{}/", version);
}

/// All of the pool but its weights.
struct Standings {
  template <class Self, class Pass>
  static void pass_over(Self& self, Pass pass) {
    pass(self.rating, self.added, self.last_added_steps, self.earlier_versions,
         self.earlier_chances);
    for (auto& each : self.members)
      pass(each.version, each.steps, each.rating, each.games, each.learner_score, each.results);
  }

  static Standings in(const NamedTensors& checkpoint) {
    ByteReader reader(require_tensor(checkpoint, kPoolTensor, {DType::u8, {-1}}).bytes);
    std::uint64_t count = 0;
    reader.read(count);
    if (count > kMostMembers) throw Error("its pool is impossible");
    Standings standings{.members = std::vector<PoolStanding>(count)};
    pass_over(standings, [&](auto&... values) { (reader.read(values), ...); });
    return standings;
  }

  HostTensor to_tensor() const {
    std::vector<std::byte> bytes;
    ByteWriter writer(bytes);
    writer.write(std::uint64_t{members.size()});
    pass_over(*this, [&](const auto&... values) { (writer.write(values), ...); });
    return tensor_of(DType::u8, bytes);
  }

  static constexpr std::uint64_t kMostMembers = 256;

  /// By place. A new member takes the oldest one's, and any game against that goes on with the new.
  std::vector<PoolStanding> members;
  double rating = kFirstRating;  ///< The learner's.
  std::int64_t added = 0, last_added_steps = 0;
  /// The pool of the snapshot before the newest, which a pipelined run still plays with.
  std::vector<std::int64_t> earlier_versions;
  std::vector<double> earlier_chances;
};

class SelfPlay final : public LearnerHook {
 public:
  explicit SelfPlay(LearnerState& state)
      : state_(state), settings_(state.experiment.self_play.value()) {}

  void count(const Delivery& delivery) override {
    constexpr std::int64_t kRecentGames = 200;
    const std::size_t first = first_game_metric(state_.played_spec());
    for (const Episode& episode : delivery.report.episodes) {
      const double score = episode.metrics[first + kOpponentScore],
                   version = episode.metrics[first + kOpponentVersion];
      const auto member = std::ranges::find_if(pool_.members, [&](const PoolStanding& each) {
        return static_cast<double>(each.version) == version;
      });
      if (member == pool_.members.end() || !(score >= 0 && score <= 1)) continue;
      const double gain = rating_gain(pool_.rating, member->rating, score, settings_.rating_step);
      pool_.rating += gain;
      member->rating -= gain;
      // The first value, a half, counts as one game.
      member->learner_score += (score - member->learner_score) /
                               static_cast<double>(std::min(++member->games + 1, kRecentGames));
    }
  }

  void complete(Snapshot& snapshot) override {
    if (snapshot.version < state_.counters.rounds && !pool_.earlier_versions.empty())
      return attach(snapshot, pool_.earlier_versions, pool_.earlier_chances);
    if (!versions_.empty()) {
      pool_.earlier_versions = versions_;
      pool_.earlier_chances = chances_;
    }
    if (pool_.members.empty() ||
        passed_multiple(pool_.last_added_steps, snapshot.steps, settings_.every_steps))
      add(snapshot);
    versions_.clear();
    chances_.clear();
    for (const PoolStanding& member : pool_.members) {
      versions_.push_back(member.version);
      chances_.push_back(settings_.by_win_rate ? member.learner_score : 0);
    }
    chances_ = chances_by_win_rate(chances_);
    attach(snapshot, versions_, chances_);
    std::erase_if(weights_, [&](const auto& each) {
      return std::ranges::count(versions_, each.first) +
                 std::ranges::count(pool_.earlier_versions, each.first) ==
             0;
    });
  }

  void report(Progress& progress) const override {
    progress.learning.emplace_back("self_play/rating", pool_.rating);
    progress.pool = pool_.members;
    std::ranges::sort(progress.pool, {}, &PoolStanding::version);
  }

  void save(NamedTensors& checkpoint) const override {
    checkpoint[kPoolTensor] = pool_.to_tensor();
    for (const auto& [version, weights] : weights_)
      save_weights(checkpoint, prefix_of_member(version), state_.store.layout(), *weights);
  }

  void load(NamedTensors& checkpoint) override {
    pool_ = Standings::in(checkpoint);
    if (std::ssize(pool_.members) > settings_.pool_size ||
        pool_.earlier_versions.size() > pool_.members.size() ||
        pool_.earlier_chances.size() != pool_.earlier_versions.size() ||
        pool_.added < std::ssize(pool_.members))
      throw Error("its pool does not fit self_play.pool_size");
    std::vector<std::int64_t> versions = pool_.earlier_versions;
    for (const PoolStanding& member : pool_.members) versions.push_back(member.version);
    for (const std::int64_t version : versions)
      keep(version, load_weights(checkpoint, prefix_of_member(version), state_.store.layout()));
  }

 private:
  /// It acts with the last values of the agent's schedules.
  void keep(std::int64_t version, std::vector<float> weights) {
    weights_[version] = std::make_shared<Snapshot>(
        version, std::numeric_limits<std::int64_t>::max(), std::move(weights));
  }

  void add(const Snapshot& snapshot) {
    PoolStanding member{snapshot.version, snapshot.steps, pool_.rating};
    for (const PoolStanding& older : pool_.members) {
      if (older.games > 0) member.results.push_back({older.version, older.learner_score});
    }
    const auto place = static_cast<std::size_t>(pool_.added++ % settings_.pool_size);
    if (place >= pool_.members.size()) pool_.members.emplace_back();
    pool_.members[std::min(place, pool_.members.size() - 1)] = std::move(member);
    pool_.last_added_steps = snapshot.steps;
    keep(snapshot.version, snapshot.weights());
  }

  void attach(Snapshot& snapshot, const std::vector<std::int64_t>& versions,
              const std::vector<double>& chances) const {
    snapshot.pool.clear();
    for (const std::int64_t version : versions) snapshot.pool.push_back(weights_.at(version));
    snapshot.chances = chances;
  }

  LearnerState& state_;
  SelfPlaySettings settings_;
  Standings pool_;
  std::map<std::int64_t, SnapshotPtr> weights_;
  std::vector<std::int64_t> versions_;  ///< These two are of the newest snapshot.
  std::vector<double> chances_;
};

}  // namespace

std::unique_ptr<LearnerHook> make_self_play(LearnerState& state) {
  return std::make_unique<SelfPlay>(state);
}

std::vector<Rival> pool_in(const NamedTensors& checkpoint) {
  std::vector<Rival> rivals;
  if (!checkpoint.contains(kPoolTensor)) return rivals;
  for (const PoolStanding& member : Standings::in(checkpoint).members) {
    // It samples, or else a game without chance would be the same every time.
    const auto chooser_for =
        [weights = tensors_within(checkpoint, prefix_of_member(member.version))](
            const Model& model, int /*player*/) { return chooser_with(model, weights, false); };
    rivals.push_back({chooser_for, static_cast<double>(member.version), member.rating});
  }
  return rivals;
}

}  // namespace troupe

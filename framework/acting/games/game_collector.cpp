#include <algorithm>

#include "collector.h"
#include "game_loop.h"
#include "streams.h"

namespace troupe {
namespace {

/// The games of one actor. The choosers are the policies, and then the places of the pool.
class TrainingGames final : public GameLoop {
 public:
  TrainingGames(const Experiment& experiment, const EnvGroup& group)
      : GameLoop(experiment.model.env, group), experiment_(&experiment), first_env_(group.first) {
    const std::shared_ptr<Device> device = open_device(experiment.actors.device, experiment.cuda);
    const std::size_t policies = experiment.policies.size();
    for (std::size_t i = 0;
         i < policies + (experiment.self_play ? experiment.self_play->pool_size : 0); ++i) {
      const Experiment& own = experiment.of_policy(i < policies ? i : 0);
      const bool learns = i < policies && !experiment.policies[i].is_frozen;
      choosers_.push_back(std::make_unique<NetworkChooser>(
          own.model, device, learns ? ActingMode::for_learning(own.model) : ActingMode()));
      if (i < policies)
        streams.push_back(
            learns ? std::make_unique<Streams>(*choosers_[i], own.actors.streams_each()) : nullptr);
    }
  }

  NetworkChooser& network(std::size_t index) {
    return static_cast<NetworkChooser&>(*choosers_.at(index));
  }
  const Model& main_model() const { return choosers_[0]->model(); }
  VariableStore& store() override { return network(0).store(); }

  void follow(const SnapshotPtr& snapshot) {
    network(0).follow(snapshot);
    network(0).load_now();
    std::size_t next = 1;
    for (const auto* list : {&snapshot->others, &snapshot->pool}) {
      for (const SnapshotPtr& each : *list) network(next++).follow(each);
    }
    chances_ = snapshot->chances;
    versions_.clear();
    for (const SnapshotPtr& each : snapshot->pool)
      versions_.push_back(static_cast<double>(each->version));
  }

  std::vector<std::unique_ptr<Streams>> streams;  ///< For each policy; null for a frozen one.
  std::int64_t idle_steps = 0;                    ///< Since a policy that learns has acted.

 private:
  Opponent take_seats(int env, std::int64_t game, std::span<Seat> seats, Random& random) override {
    for (Seat& seat : seats)
      seat.state.chooser = static_cast<int>(experiment_->policy_of(seat.player));
    Opponent opponent;
    const std::optional<SelfPlaySettings>& self_play = experiment_->self_play;
    if (self_play && random.uniform() >= self_play->latest_share) {
      std::size_t place = 0;
      for (double draw = random.uniform();
           place + 1 < chances_.size() && (draw -= chances_[place]) >= 0;)
        ++place;
      opponent = {1, versions_.at(place)};
      const std::size_t own_team = (first_env_ + env + game) % self_play->teams.size();
      for (std::size_t team = 0; team < self_play->teams.size(); ++team) {
        for (const int player : self_play->teams[team])
          seats[player].state.chooser =
              team == own_team ? 0 : static_cast<int>(streams.size() + place);
      }
    }
    // Those that learn take an environment's first streams, whichever seats they have.
    std::vector<int> taken(streams.size());
    for (Seat& seat : seats) {
      const auto policy = static_cast<std::size_t>(seat.state.chooser);
      if (policy >= streams.size() || !streams[policy]) continue;
      seat.state.counts = 1;
      seat.state.stream = env * experiment_->of_policy(policy).actors.players + taken[policy]++;
    }
    return opponent;
  }

  Streams& streams_of(const Seat& seat) {
    const auto policy = static_cast<std::size_t>(seat.state.chooser);
    if (policy >= streams.size() || !streams[policy])
      throw Error("a saved player has no policy that learns");
    return *streams[policy];
  }
  void on_turn(const Seat& seat) override { streams_of(seat).on_turn(seat); }
  void on_action(const Seat& seat) override {
    streams_of(seat).on_action(seat);
    idle_steps = 0;
  }
  void on_ending(const Seat& seat, bool terminated) override {
    streams_of(seat).on_ending(seat, terminated);
  }
  void on_loss(const Seat& seat) override { streams_of(seat).on_loss(seat); }

  const Experiment* experiment_;
  int first_env_;
  std::vector<double> chances_, versions_;
};

class GameCollector final : public PlayingCollector {
 public:
  explicit GameCollector(const CollectorSetup& setup)
      : experiment_(setup.experiment),
        games_(*experiment_, setup.envs()),
        random_(setup.learning_random()) {}

  void take_role(const Role& role) override { games_.network(0).take_role(role); }

  std::optional<std::string> restore(std::span<const std::byte> state) override {
    ByteReader reader(state);
    reader.read(random_);
    for (const auto& streams : games_.streams) {
      if (streams) streams->load(reader);
    }
    std::string cause = "save its state";
    try {
      if (games_.load(reader)) return std::nullopt;
    } catch (const EnvironmentCrash& crash) {
      cause = std::string("load its saved state (") + crash.what() + ")";
    }
    games_.restart();
    return experiment_->model.env.id + " cannot " + cause +
           ", so the run goes on with new episodes";
  }

  bool play(const Credit& credit, Rollout& /*rollout*/, const std::atomic<bool>& halt) override {
    if (!std::exchange(under_way_, true)) {
      began_ = Stopwatch::Clock::now();
      take_role(credit.delivery->role);
      games_.follow(credit.snapshot);
      steps_ = 0;
    }
    for (;; ++steps_, ++games_.idle_steps, started_ = false) {
      if (!started_ && !games_.start_episodes()) return false;
      started_ = true;
      if (steps_ > 0 && has_enough()) return true;
      if (games_.idle_steps == kMostIdleSteps)
        throw Error(experiment_->model.env.id +
                    " has gone 100,000 steps without a turn for a policy that learns");
      if (halt.load(std::memory_order_relaxed) || !games_.step()) return false;
    }
  }

  void report(const Credit& credit, Rollout& rollout) override {
    // The games are saved first, since they may crash, and nothing must have been taken then.
    saved_games_.clear();
    ByteWriter of_games(saved_games_);
    games_.save(of_games);
    under_way_ = false;

    Delivery& delivery = *credit.delivery;
    ActorReport& report = delivery.report;
    report.state.clear();
    ByteWriter writer(report.state);
    writer.write(random_);
    for (std::size_t policy = 0; policy < games_.streams.size(); ++policy) {
      if (policy > delivery.others.size()) delivery.others.push_back(std::make_shared<Delivery>());
      Delivery& part = policy == 0 ? delivery : *delivery.others[policy - 1];
      Streams* streams = games_.streams[policy].get();
      part.is_filled = streams != nullptr && streams->rollouts() > 0;
      part.is_filled ? streams->take(policy == 0 ? rollout : part.rollout(), part.report.moments)
                     : part.report.moments.assign(
                           experiment_->of_policy(policy).model.normalized.size(), Moments());
      if (streams != nullptr) streams->save(writer);
    }
    report.state.insert(report.state.end(), saved_games_.begin(), saved_games_.end());

    report.game_steps = steps_ * experiment_->actors.envs_each;
    list_episodes(report);
    const double acting = games_.take_acting_seconds();
    report.spent = {Stopwatch::since(began_) - acting, acting};
    delivery.version = credit.snapshot->version;
  }

  void recover_into(Rollout& /*rollout*/) override {
    games_.restart();
    started_ = false;
  }

  const Model& model() const override { return games_.main_model(); }
  VariableStore& store() override { return games_.store(); }
  Random& random() override { return random_; }

 private:
  static constexpr std::int64_t kMostIdleSteps = 100'000;

  /// It waits for all policies, unless one acts so much more often that its steps would pile up.
  bool has_enough() const {
    bool all = true, any_has_two = false;
    for (const auto& streams : games_.streams) {
      if (!streams) continue;
      all &= streams->rollouts() > 0;
      any_has_two |= streams->rollouts() > 1;
    }
    return all || any_has_two;
  }

  /// A delivery lists no more episodes than its rollout has rows.
  void list_episodes(ActorReport& report) {
    std::vector<Episode>& finished = games_.envs().finished();
    const auto first = finished.end() - std::min(std::ssize(finished), experiment_->rollout_rows());
    report.unlisted = {.episodes = first - finished.begin()};
    std::for_each(finished.begin(), first,
                  [&](const Episode& each) { report.unlisted.total += each.total_reward; });
    report.episodes.assign(std::make_move_iterator(first), std::make_move_iterator(finished.end()));
    finished.clear();
  }

  ExperimentPtr experiment_;
  TrainingGames games_;
  Random random_;
  bool under_way_ = false, started_ = false;
  Stopwatch::Clock::time_point began_;
  std::int64_t steps_ = 0;  ///< Of each environment, for this delivery.
  std::vector<std::byte> saved_games_;
};

}  // namespace

std::unique_ptr<PlayingCollector> collect_games(const CollectorSetup& setup) {
  return std::make_unique<GameCollector>(setup);
}

}  // namespace troupe

// Learning from resident environments: the learner plays them on its own device, with its own
// weights. The agent actors only hand their credits back.
#include <fmt/core.h>

#include <map>

#include "learner_hook.h"
#include "resident_player.h"

namespace troupe {
namespace {

class IdleCollector final : public Collector {
  std::optional<std::string> restore(std::span<const std::byte> /*state*/) override { return {}; }
  bool collect(const Credit& credit, const std::atomic<bool>& /*halt*/) override {
    credit.delivery->version = credit.snapshot->version;
    credit.delivery->report.state.clear();
    return true;
  }
};

/// Fills each delivery as it arrives.
class ResidentPlay final : public LearnerHook {
 public:
  explicit ResidentPlay(LearnerState& state) : state_(state) {}

  void receive(Delivery& delivery) override {
    Actor& actor = actors_[delivery.actor];
    if (!actor.player || actor.role != delivery.role) take_role(actor, delivery);
    // The time is shared among the actors, whose rollouts are played one after another.
    const Stopwatch::Clock::time_point began = Stopwatch::Clock::now();
    actor.player->play(state_.counters.steps);
    const Experiment& experiment = state_.experiment;
    delivery.report.spent.environment =
        Stopwatch::since(began) * std::min(experiment.actors.count, experiment.threads);
    actor.is_counted = false;
    delivery.payload = actor.envs->rollout();
  }

  /// Only rank 0 saves, so the other learners must send it their states.
  void finish_report(Delivery& delivery) override {
    const Actor& actor = actors_.at(delivery.actor);
    actor.envs->report(delivery.report);
    if (state_.experiment.actors.learners.rank > 0) delivery.report.state = saved(actor, true);
  }

  void count(const Delivery& delivery) override {
    if (const auto own = actors_.find(delivery.actor); own != actors_.end())
      own->second.is_counted = true;
  }

  void save(NamedTensors& checkpoint) const override {
    for (const auto& [number, actor] : actors_)
      checkpoint[actor_tensor(number)] = tensor_of(DType::u8, saved(actor, actor.is_counted));
  }
  void load(NamedTensors& /*checkpoint*/) override {}

 private:
  struct Actor {
    Role role;
    std::unique_ptr<ResidentEnvs> envs;
    std::unique_ptr<ResidentPlayer> player;
    bool is_counted = true;  ///< Whether its last rollout has been learned from.
  };

  static std::vector<std::byte> saved(const Actor& actor, bool after_rollout) {
    std::vector<std::byte> bytes;
    ByteWriter writer(bytes);
    writer.write(actor.role.task);
    actor.envs->save(writer, after_rollout);
    return bytes;
  }

  void take_role(Actor& actor, const Delivery& delivery) const {
    const Experiment& experiment = state_.experiment;
    const Model model = experiment.model_in(delivery.role);
    state_.store.device().synchronize();
    actor.player.reset();
    if (!actor.envs || actor.role.task != delivery.role.task) {
      const bool is_first = !std::exchange(actor.envs, nullptr);
      const int count = experiment.actors.envs_each;
      const Random seed = experiment.random(Stream::acting).fork(state_.counters.steps);
      actor.envs = std::make_unique<ResidentEnvs>(model, state_.store.device(),
                                                  EnvGroup{delivery.actor * count, count, seed});
      if (is_first) restore(*actor.envs, delivery);
    }
    actor.role = delivery.role;
    actor.player = std::make_unique<ResidentPlayer>(model, state_.store, *actor.envs);
  }

  /// If the task or the environment's `State` has changed since, the new episodes stay.
  void restore(ResidentEnvs& envs, const Delivery& delivery) const {
    ByteReader reader(state_.actors.at(delivery.actor));
    std::int64_t task = -1;
    if (!reader.at_end()) reader.read(task);
    if (task == delivery.role.task) envs.load(reader);
  }

  LearnerState& state_;
  std::map<int, Actor> actors_;
};

/// Plays one step of a few environments, and gives what each then shows and was paid.
std::vector<float> first_step_on(const Experiment& experiment, const std::string& name, int envs) {
  Model model = experiment.model;
  model.traits.rollout_steps = 1;
  const std::unique_ptr<Device> device = open_device(name, experiment.cuda);
  VariableStore store(*device, model.layout);
  store.initialize(experiment.random(Stream::weights));
  ResidentEnvs all(model, *device, {.count = envs, .seed = experiment.random(Stream::acting)});
  ResidentPlayer player(model, store, all);
  player.play(0);
  const std::size_t row = model.seen[0].row.bytes(), pitch = row + sizeof(float);
  std::vector<float> values(envs * pitch / sizeof(float));
  const auto rows = static_cast<std::size_t>(envs);
  device->transfer({Transfer::Kind::download, &values[1], all.rollout().last[0], row, rows, pitch});
  device->transfer({Transfer::Kind::download, values.data(), all.rollout().acted[Rollout::kReward],
                    sizeof(float), rows, pitch});
  ActorReport report;
  all.report(report);
  return values;
}

class FromResidentEnvs final : public LearningKind {
  std::unique_ptr<Collector> make_collector(const CollectorSetup& /*setup*/) const override {
    return std::make_unique<IdleCollector>();
  }
  std::unique_ptr<RunningStatistics> make_statistics(const UpdaterSetup& setup) const override {
    const Experiment& experiment = setup.experiment;
    return statistics_on_device(experiment.model_in(setup.role), setup.store,
                                experiment.actors.count, experiment.rollout_rows());
  }
  void add_hook(LearnerState& state, LearnerHooks& hooks) const override {
    hooks.push_back(std::make_unique<ResidentPlay>(state));
  }
  bool actors_act() const override { return false; }

  /// Rounding may tip a few choices of actions, so a few values may differ.
  void check_on(const Experiment& experiment, const std::string& gpu) const override {
    constexpr int kEnvs = 64;
    const std::vector<float> expected = first_step_on(experiment, "cpu", kEnvs);
    const std::vector<float> actual = first_step_on(experiment, gpu, kEnvs);
    const std::size_t width = actual.size() / kEnvs;
    for (std::size_t element = 0; element < width; ++element) {
      float largest = 0;
      for (std::size_t at = element; at < actual.size(); at += width)
        largest = std::max(largest, std::abs(expected[at]));
      int differing = 0;
      for (std::size_t at = element; at < actual.size(); at += width)
        differing += std::abs(actual[at] - expected[at]) > 0.01F * largest + 1e-6F ? 1 : 0;
      if (differing <= kEnvs / 8) continue;
      throw DeviceError(fmt::format(
          "{} disagrees with the CPU on the first step of {}: {} differs in {} of {} environments",
          gpu, experiment.model.env.id,
          element == 0 ? "the reward" : fmt::format("element {} of the observation", element - 1),
          differing, kEnvs));
    }
  }

  std::string describe_source(const Experiment& experiment) const override {
    return fmt::format("with {} resident environments",
                       experiment.actors.count * experiment.actors.envs_each);
  }

  /// Beside the rollout, there are its copy for the statistics and the final observations.
  MemoryUse memory(const Experiment& experiment, const ActorSettings& actors) const override {
    MemoryUse use = LearningKind::memory(experiment, actors);
    use.each_delivery *= 2;
    use.each_actor += 3.0 * actors.envs_each *
                      static_cast<double>(experiment.model.env.factory.resident->state_bytes);
    return use;
  }
};

}  // namespace

const LearningKind& from_resident_envs() {
  static const FromResidentEnvs kind;
  return kind;
}

}  // namespace troupe

// PathNet (Fernando et al. 2017). Each layer of the network exists several times over, as modules.
// An actor plays and trains, by A3C, only the modules on its path.
#include <algorithm>

#include "a3c/a3c_rule.h"
#include "builtin_agents.h"
#include "pathnet/tournament.h"

namespace troupe::pathnet {
namespace {

Settings read_settings(const Options& options, std::int64_t layers) {
  const auto count = [&](const char* name, int fallback, int most, const char* help) {
    return static_cast<int>(options.integer(name, fallback, {1, static_cast<double>(most)}, help));
  };
  Settings settings{
      .layers = static_cast<int>(layers),
      .modules = count("modules", 10, 64, "how many each layer has (M)"),
      .active = count("active", 3, 64, "the most that a path uses in a layer (N)"),
      .episodes = count("episodes", 10, 1'000'000, "how many make up a path's fitness (T)"),
      .rivals = count("rivals", 10, 4096, "how many paths each is compared with (B)")};
  if (settings.active > settings.modules)
    options.refuse("active", "must not be above agent.modules");
  settings.mutation_rate = options
                               .optional_number("mutation_rate", {0, 1},
                                                "the chance of each entry of a copied path to "
                                                "change; by default one over their number")
                               .value_or(1.0 / (settings.active * settings.layers));
  settings.reuse_chance =
      options.number("reuse_chance", 0.2, {0, 1}, "that a changing entry takes a frozen module");
  return settings;
}

class PathNet final : public DirectedAgent {
 public:
  explicit PathNet(const AgentSetup& setup) : network_(setup), rule_(setup) {
    if (network_.body().depth() == 0)
      setup.network.refuse("hidden", "leaves pathnet no layer to make modules of");
    settings_ = read_settings(setup.options, network_.body().depth());
  }

  AgentTraits traits() const override {
    AgentTraits traits = rule_.traits();
    traits.sync = "lockstep";
    traits.actors = 8;
    traits.weight_options = {"modules", "active"};
    return traits;
  }

  Decision act(const Situation& situation) const override {
    return along(situation.role).act(situation);
  }
  void learn(Update& update) const override { rule_.learn(update, along(update.role())); }

  Variant widest_variant() const override {
    Variant all(static_cast<std::size_t>(settings_.layers) * settings_.modules, kTrained);
    return all;
  }
  std::unique_ptr<Director> make_director(Random random) const override {
    return std::make_unique<Tournament>(settings_, random);
  }

 private:
  /// A layer gives the sum of its active modules. Dividing by a constant keeps the sums from
  /// growing with each layer. Each task has heads of its own.
  ActorCritic along(const Role& role) const {
    if (role.variant.size() != widest_variant().size())
      throw Error("a path does not fit the network");
    const auto add_modules = [this, &role](std::int64_t layer, Expr input,
                                           const Network::Routing::Copy& copy) {
      Expr total;
      for (int module = 0; module < settings_.modules; ++module) {
        const std::int32_t use = role.variant[layer * settings_.modules + module];
        if (use == kIdle) continue;
        const auto build = [&] { return copy(module_prefix(layer, module)); };
        const Expr output = use == kFrozen ? input.graph().with_frozen_weights(build) : build();
        total = total ? total + output : output;
      }
      if (!total) throw Error("a path skips a layer");
      return total / settings_.active;
    };
    return network_.routed({add_modules, task_prefix(role.task)});
  }

  ActorCritic network_;
  A3cRule rule_;
  Settings settings_{};
};

}  // namespace
}  // namespace troupe::pathnet

void troupe::add_pathnet(Registry& registry) {
  registry.add_agent<pathnet::PathNet>(
      "pathnet", "A3C along evolving paths of modules, for a sequence of tasks");
}

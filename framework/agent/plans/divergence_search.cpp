#include "divergence_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "schedule_inputs.h"
#include "text.h"

namespace troupe {
namespace {

class DivergenceSearch {
 public:
  DivergenceSearch(const Model& model, VariableStore& store, const DivergedUpdate& update)
      : layout_(model.layout),
        device_(store.device()),
        program_(trace_for_inspection(
            model, update.envs,
            [&](Trace& trace, const auto& vital, auto& outputs) {
              for (const VitalValue& each : vital) {
                if (each.stage == update.stage)
                  keep(trace, roots_.emplace_back(Trace::id_of(each.value)), outputs);
              }
            })),
        plan_(store.compile(program_.lowered)) {
    for (const auto& [name, value] : program_.lowered.inputs) {
      const Port from = update.plan.input(name), to = plan_.input(name);
      if (from.bytes == to.bytes) device_.copy(to.address, from.address, to.bytes);
    }
    ScheduleFeed(program_.schedules, plan_).upload(device_, update.steps);
    for (const UpdateProgram::Loop& loop : program_.loops) {
      for (const UpdateProgram::Stage& stage : loop.stages) {
        if (stage.number > update.stage || (stage.number < update.stage && loop.units > 0))
          continue;
        if (stage.gate) plan_.run(stage.gate->phase);
        plan_.run(stage.phase);
      }
    }
  }

  std::optional<std::string> cause() const {
    const auto is_faulty = [&](int id) {
      return !std::ranges::all_of(values_of(id), [](double x) { return std::isfinite(x); });
    };
    const auto root = std::ranges::find_if(roots_, is_faulty);
    if (root == roots_.end()) return std::nullopt;
    // A faulty input was made elsewhere, as in acting, so an op of this update says more.
    std::optional<int> input;
    std::set<int> seen;
    for (std::vector<int> pending{*root}; !pending.empty();) {
      const int id = pending.back();
      pending.pop_back();
      if (!seen.insert(id).second) continue;
      const Node& node = kept_.at(id).node;
      const std::size_t others = pending.size();
      std::copy_if(node.inputs.rbegin(), node.inputs.rend(), std::back_inserter(pending),
                   is_faulty);
      if (pending.size() > others) continue;
      if (node.op != nullptr || node.kind == Node::Kind::state) return describe(kept_.at(id));
      input = input.value_or(id);
    }
    return describe(kept_.at(input.value()));
  }

 private:
  struct Kept {
    Node node;
    CallSite site;
    std::size_t output;
  };

  void keep(Trace& trace, int root, std::vector<Expr>& outputs) {
    for (std::vector<int> pending{root}; !pending.empty();) {
      const int id = pending.back();
      pending.pop_back();
      const Node& node = trace.nodes()[id];
      if (!kept_.try_emplace(id, Kept{node, trace.site_of(id), outputs.size()}).second) continue;
      outputs.push_back(trace.expr_of(id));
      pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
    }
  }

  std::vector<double> values_of(int id) const {
    HostTensor tensor(kept_.at(id).node.type);
    device_.download(tensor.bytes.data(), plan_.output(kept_.at(id).output).address,
                     tensor.bytes.size());
    device_.synchronize();
    return tensor.values();
  }

  std::string describe(const Kept& first) const {
    const Node& node = first.node;
    if (node.kind == Node::Kind::state)
      return "the variable " +
             std::ranges::upper_bound(layout_.variables(), node.offset, {}, &Variable::end)->name;
    if (node.op == nullptr)
      return (node.name.empty() ? "a constant" + first.site.describe() : "the input " + node.name);
    std::vector<std::string> inputs;
    for (const int id : node.inputs) {
      const auto [low, high] = std::ranges::minmax(values_of(id));
      inputs.push_back(
          fmt::format("{} from {:.3g} to {:.3g}", to_string(kept_.at(id).node.type), low, high));
    }
    return fmt::format("op {}{}, which was given {}", node.op->def.name, first.site.describe(),
                       join(inputs, " and "));
  }

  const Layout& layout_;
  Device& device_;
  std::vector<int> roots_;
  std::map<int, Kept> kept_;
  UpdateProgram program_;
  Plan plan_;
};

}  // namespace

std::optional<std::string> find_divergence(const Model& model, VariableStore& store,
                                           const DivergedUpdate& update) {
  try {
    return DivergenceSearch(model, store, update).cause();
  } catch (const std::exception&) {  // as when there is no memory for all those values
    return std::nullopt;
  }
}

}  // namespace troupe

#include "lowering.h"

#include <algorithm>
#include <optional>

#include "arena.h"
#include "troupe/error.h"

namespace troupe {
namespace {

bool overlap(const Node& a, const Node& b) {
  return a.name == b.name && a.offset < b.offset + b.type.size() &&
         b.offset < a.offset + a.type.size();
}

Place place_of_state(const Node& state) { return {state.name, state.offset * sizeof(float)}; }

class Lowering {
 public:
  Lowering(const Trace& trace, const std::vector<Expr>& outputs, Packing packing, Weights weights)
      : trace_(trace),
        nodes_(trace.nodes()),
        facts_(nodes_.size()),
        packing_(packing),
        arena_(Device::kAlignment, packing == Packing::apart ? 32 << 20 : 0) {
    find_live(outputs);
    find_views_and_constants(weights == Weights::steady &&
                             std::ranges::none_of(nodes_, &Node::is_effect));
    find_uses(outputs);
    find_stale_reads();
    write_assignments_in_place();
    emit();
    for (const Expr& output : outputs) result_.outputs.push_back(value_of(Trace::id_of(output)));
    result_.arena_bytes = arena_.size();
  }

  Lowered take() { return std::move(result_); }

 private:
  /// Facts about storage are kept at the root: the node whose memory a view looks into.
  struct Facts {
    bool live = false;
    bool constant = false;
    int root = 0;
    std::size_t offset_in_root = 0;
    int readers = 0;
    bool outlives_phase = false;
    bool read_by_effect = false;
    bool needs_copy = false;
    std::optional<Place> place;
  };
  struct Write {
    int effect;
    int target;
  };

  int count() const { return static_cast<int>(nodes_.size()); }
  bool computes(int id) const {
    return facts_[id].live && nodes_[id].op != nullptr && facts_[id].root == id;
  }
  /// Calls `visit(root)` for each input whose value the node reads.
  template <class Visit>
  void for_each_read(int id, Visit visit) {
    for (std::size_t i = 0; i < nodes_[id].inputs.size(); ++i) {
      if (!nodes_[id].writes_input(i)) visit(facts_[nodes_[id].inputs[i]].root);
    }
  }

  void find_live(const std::vector<Expr>& outputs) {
    for (const Expr& output : outputs) {
      if (&output.graph() != &trace_) throw Error("an output belongs to another graph");
      facts_[Trace::id_of(output)].live = true;
    }
    for (int id = count() - 1; id >= 0; --id) {
      if (nodes_[id].is_effect()) facts_[id].live = true;
      if (!facts_[id].live) continue;
      for (const int input : nodes_[id].inputs) facts_[input].live = true;
    }
  }

  void find_views_and_constants(bool steady_state) {
    for (int id = 0; id < count(); ++id) {
      const Node& node = nodes_[id];
      Facts& facts = facts_[id];
      facts.root = id;
      facts.constant =
          node.kind == Node::Kind::constant || (steady_state && node.kind == Node::Kind::state);
      if (node.op == nullptr || !facts.live) continue;
      facts.constant = std::ranges::all_of(node.inputs, [&](int i) { return facts_[i].constant; });
      if (!node.op->view) continue;
      const auto offset = node.op->view(trace_.call_of(node));
      if (offset && (packing_ == Packing::tight || *offset % 16 == 0)) {
        facts.root = facts_[node.inputs[0]].root;
        facts.offset_in_root = facts_[node.inputs[0]].offset_in_root + *offset;
      }
    }
  }

  void find_uses(const std::vector<Expr>& outputs) {
    for (const Expr& output : outputs)
      facts_[facts_[Trace::id_of(output)].root].outlives_phase = true;
    for (int id = 0; id < count(); ++id) {
      if (!computes(id)) continue;
      const Node& node = nodes_[id];
      for_each_read(id, [&](int root) {
        ++facts_[root].readers;
        facts_[root].outlives_phase |= nodes_[root].phase != node.phase;
        facts_[root].read_by_effect |= node.is_effect();
      });
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.writes_input(i)) add_write({id, node.inputs[i]});
      }
    }
  }

  void add_write(Write write) {
    for (const Write& other : writes_) {
      if (nodes_[other.effect].phase == nodes_[write.effect].phase &&
          overlap(nodes_[other.target], nodes_[write.target])) {
        throw Error("one phase writes the same variable twice; call next_phase between the writes");
      }
    }
    writes_.push_back(write);
  }

  /// A read normally points into the variable. It takes a copy if a write could come before a use.
  void find_stale_reads() {
    for (int id = 0; id < count(); ++id) {
      const Node& read = nodes_[id];
      if (read.kind != Node::Kind::state || !facts_[id].live) continue;
      facts_[id].needs_copy = std::ranges::any_of(writes_, [&](const Write& write) {
        const int phase = nodes_[write.effect].phase;
        return overlap(read, nodes_[write.target]) &&
               ((facts_[id].outlives_phase && phase >= read.phase) ||
                (facts_[id].read_by_effect && phase == read.phase));
      });
      if (!facts_[id].needs_copy) facts_[id].place = place_of_state(read);
    }
  }

  bool is_read_in_phase(const Node& state, int phase) const {
    for (int id = 0; id < count(); ++id) {
      const bool used = facts_[id].readers > 0 || facts_[id].outlives_phase;
      if (nodes_[id].kind == Node::Kind::state && nodes_[id].phase == phase && used &&
          overlap(nodes_[id], state)) {
        return true;
      }
    }
    return false;
  }

  /// Computes an assigned value straight into its target where nobody can tell, as for gradients.
  void write_assignments_in_place() {
    for (const Write& write : writes_) {
      const Node& effect = nodes_[write.effect];
      if (effect.op->def.name != "assign") continue;
      const Node& target = nodes_[write.target];
      const int root = facts_[effect.inputs[1]].root;
      Facts& source = facts_[root];
      if (computes(root) && !source.constant && !source.outlives_phase && !source.place &&
          nodes_[root].type.bytes() == target.type.bytes() &&
          !is_read_in_phase(target, effect.phase)) {
        source.place = place_of_state(target);
        facts_[write.effect].live = false;
      }
    }
  }

  bool is_permanent(int id) const {
    return facts_[id].constant || facts_[id].outlives_phase || nodes_[id].kind == Node::Kind::input;
  }

  void allocate(int id, unsigned owner = 0) {
    if (!facts_[id].place)
      facts_[id].place = Place{"", arena_.take(nodes_[id].type.bytes(), owner)};
  }

  Value value_of(int id) const {
    Place place = facts_[facts_[id].root].place.value();
    place.offset += facts_[id].offset_in_root;
    return {place, nodes_[id].type};
  }

  void emit() {
    // Permanent values come first, so that they share memory with no phase's temporaries.
    for (int id = 0; id < count(); ++id) {
      if (!facts_[id].live || facts_[id].root != id || !is_permanent(id)) continue;
      allocate(id);
      const Node& node = nodes_[id];
      if (node.kind == Node::Kind::input) result_.inputs[node.name] = value_of(id);
      if (node.kind == Node::Kind::constant)
        result_.constants.push_back({value_of(id), node.values});
    }
    result_.phases.resize(trace_.phase() + 1);
    for (int phase = 0; phase <= trace_.phase(); ++phase) emit_phase(phase);
  }

  void emit_phase(int phase) {
    std::vector<int> ids, effects;
    for (int id = 0; id < count(); ++id) {
      if (nodes_[id].phase != phase) continue;
      if (facts_[id].needs_copy) emit_copy(id);
      if (!computes(id)) continue;
      if (facts_[id].constant) {
        emit_whole(id);
      } else {
        (nodes_[id].is_effect() ? effects : ids).push_back(id);
      }
    }
    if (packing_ == Packing::apart) {
      for (const int id : ids) emit_whole(id);
    } else if (!emit_in_forks(ids)) {
      emit_in_regions(ids);
    }
    if (packing_ == Packing::tight && emit_in_forks(effects)) return;
    for (const int id : effects) emit_whole(id);
  }

  /// That of the variable which the node reads or writes, if it does.
  std::optional<unsigned> lane_of(int id) const {
    const std::optional<Place>& target = facts_[id].place;
    if (target && !target->buffer.empty())
      return trace_.layout().lane_at(target->offset / sizeof(float));
    for (const int input : nodes_[id].inputs) {
      const Node& root = nodes_[facts_[input].root];
      if (root.kind != Node::Kind::state) continue;
      if (const auto lane = trace_.layout().lane_at(root.offset)) return lane;
    }
    return std::nullopt;
  }

  std::vector<PhaseStep> steps_of(const std::vector<int>& ids) const {
    std::vector<PhaseStep> steps;
    for (const int id : ids) {
      PhaseStep& step = steps.emplace_back(
          PhaseStep{.op = nodes_[id].op, .call = trace_.call_of(nodes_[id]), .lane = lane_of(id)});
      for (const int input : nodes_[id].inputs) {
        const int root = facts_[input].root;
        PhaseStep::Source& source = step.sources.emplace_back();
        if (!std::ranges::binary_search(ids, root)) continue;
        source = {static_cast<int>(std::ranges::lower_bound(ids, root) - ids.begin()),
                  nodes_[input].type.bytes() == nodes_[root].type.bytes()};
      }
    }
    return steps;
  }

  /// Returns false, having done nothing, if no fork would pay.
  bool emit_in_forks(const std::vector<int>& ids) {
    if (std::ranges::any_of(ids, [&](int id) { return nodes_[id].op->is_collective; }))
      return false;
    std::vector<PhaseStep> steps = steps_of(ids);
    const std::vector<int> order = fork_finder_.find(steps);
    for (std::size_t at = 0; at < order.size();) {
      const std::shared_ptr<Fork>& fork = steps[order[at]].fork;
      if (!fork) {
        emit_whole(ids[order[at++]]);
        continue;
      }
      // What comes from before the fork keeps its place until both lanes are done.
      std::vector<int> own, earlier;
      for (; at < order.size() && steps[order[at]].fork == fork; ++at) {
        const int id = own.emplace_back(ids[order[at]]);
        const unsigned lane = steps[order[at]].lane.value();
        if (!nodes_[id].is_effect()) allocate(id, lane + 1);
        Instruction& instruction = emit_op(id);
        instruction.fork = fork;
        instruction.lane = lane;
        for_each_read(id, [&](int root) {
          std::ranges::count(own, root) > 0 ? end_read(root) : earlier.push_back(root);
        });
      }
      for (const int root : earlier) end_read(root);
    }
    return !order.empty();
  }

  void emit_in_regions(const std::vector<int>& ids) {
    std::vector<PhaseStep> steps = steps_of(ids);
    const std::vector<int> order = find_regions(steps);
    for (std::size_t at = 0; at < order.size();) {
      const std::shared_ptr<Region>& region = steps[order[at]].region;
      if (!region) {
        emit_whole(ids[order[at++]]);
        continue;
      }
      std::vector<int> members;
      for (; at < order.size() && steps[order[at]].region == region; ++at) {
        members.push_back(ids[order[at]]);
      }
      emit_region(members, region);
    }
  }

  /// What is read or written whole keeps its place until every tile is done.
  void emit_region(const std::vector<int>& members, const std::shared_ptr<Region>& region) {
    std::map<int, int> readers_within;
    for (const int id : members) for_each_read(id, [&](int root) { ++readers_within[root]; });
    Arena tile(sizeof(double), 0);
    std::vector<int> read_whole;
    for (const int id : members) {
      Facts& facts = facts_[id];
      std::vector<int> last_read;
      for_each_read(id, [&](int root) {
        if (value_of(root).place.buffer != Place::kTile) return read_whole.push_back(root);
        if (--facts_[root].readers == 0) last_read.push_back(root);
      });
      if (!facts.place && readers_within[id] == facts.readers) {
        if (!last_read.empty() &&
            row_split(nodes_[id].op->def, trace_.call_of(nodes_[id]))->in_place) {
          facts.place = facts_[last_read.back()].place;
          last_read.pop_back();
        } else {
          facts.place = Place{Place::kTile, tile.take(nodes_[id].type.bytes() / region->rows)};
        }
      }
      emit_op(id).region = region;
      for (const int root : last_read) tile.give_back(value_of(root).place.offset);
    }
    for (const int root : read_whole) end_read(root);
    region->row_bytes = tile.size();
    region->add = &trace_.ops().at("add");
    region->choose_tiles(std::ssize(members));
    const std::size_t each = region->row_bytes * region->tile_rows + 2 * region->reused_bytes;
    result_.region_bytes = std::max(result_.region_bytes, region->shards * each);
  }

  void emit_whole(int id) {
    emit_op(id);
    for_each_read(id, [&](int root) { end_read(root); });
  }

  void end_read(int root) {
    const Place place = value_of(root).place;
    if (--facts_[root].readers == 0 && !is_permanent(root) && place.buffer.empty()) {
      arena_.give_back(place.offset);
    }
  }

  void emit_copy(int id) {
    const Node& node = nodes_[id];
    allocate(id);
    result_.phases[node.phase].push_back({&trace_.ops().at("copy"),
                                          {{node.type}, {}, node.type},
                                          {place_of_state(node)},
                                          value_of(id).place});
  }

  Instruction& emit_op(int id) {
    const Node& node = nodes_[id];
    Instruction instruction{node.op, trace_.call_of(node)};
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const int input = node.inputs[i];
      instruction.inputs.push_back(node.writes_input(i) ? place_of_state(nodes_[input])
                                                        : value_of(input).place);
    }
    if (!node.is_effect()) {
      allocate(id);
      instruction.output = value_of(id).place;
    }
    return (facts_[id].constant ? result_.setup : result_.phases[node.phase])
        .emplace_back(std::move(instruction));
  }

  const Trace& trace_;
  const std::deque<Node>& nodes_;
  std::vector<Facts> facts_;
  std::vector<Write> writes_;
  Packing packing_;
  Arena arena_;
  ForkFinder fork_finder_;
  Lowered result_;
};

}  // namespace

Lowered lower(const Trace& trace, const std::vector<Expr>& outputs, Packing packing,
              Weights weights) {
  return Lowering(trace, outputs, packing, weights).take();
}

}  // namespace troupe

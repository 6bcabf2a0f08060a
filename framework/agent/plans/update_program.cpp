#include "update_program.h"

#include <fmt/core.h>

#include <algorithm>

#include "batch_source.h"
#include "schedule_inputs.h"
#include "statistics.h"

namespace troupe {
namespace {

class UpdateTracer final : public Update {
 public:
  UpdateTracer(const Model& model, Layout& layout, std::int64_t envs, UpdatePart part,
               Packing packing, Inspection inspect = {})
      : model_(model),
        inspect_(std::move(inspect)),
        part_(part),
        packing_(packing),
        trace_(*model.ops, layout, part == UpdatePart::gradient_only ? 1 : model.learners) {
    if (inspect_) trace_.keep_call_sites();
    program_.metrics = model.metrics;  // so that all variants number them alike
    inputs_ = batch_source(model.traits).inputs(model, trace_, envs);
    loss_rows_ = inputs_.rows;
  }

  const Batch& batch() const override {
    if (!inputs_.batch.actions)
      throw Error("an agent with replay learns from transitions, not a batch");
    return inputs_.batch;
  }

  const Transitions& transitions() const override {
    if (!inputs_.transitions.actions) throw Error("only an agent with replay has transitions");
    return inputs_.transitions;
  }

  const Role& role() const override { return model_.role; }

  void prioritize(Expr errors) override {
    if (errors.type() != transitions().weights.type() || in_loop_) {
      throw Error("prioritize takes one error for each transition, with every batch");
    }
    if (!inputs_.wants_errors) return;
    program_.errors_output = outputs_.size();
    outputs_.push_back(trace_.of_all_learners(errors));
  }

  Expr at_next_step(Expr per_row,
                    const std::function<Expr(const Observations&)>& function) override {
    if (minimized_ || in_loop_)
      throw Error("at_next_step must come before minimize and minibatches");
    const auto apply = [&](Trace& trace, std::int64_t rows, const std::string& prefix) {
      const ColumnSource source = inputs_of(trace, rows, prefix);
      return function(make_observations(model_, source, source));
    };
    Expr next = apply(trace_, batch().envs, kAfterLastStep);
    if (inputs_.batch.steps > 1) {
      next = concat(
          {slice(per_row, 0, inputs_.batch.envs, per_row.size(0) - inputs_.batch.envs), next}, 0);
    }
    const std::string input = fmt::format("final/{}", program_.bootstraps.size());
    Trace finals(*model_.ops, trace_.layout());
    const Expr result = apply(finals, model_.final_rows, "");
    program_.bootstraps.push_back({lower(finals, {result}, packing_), model_.final_rows, input});
    if (program_.bootstraps.back().lowered.inputs.contains(Trace::kRandomKey)) {
      throw Error("the function of at_next_step cannot draw random numbers");
    }

    Shape one_per_row(per_row.shape().size(), 1);
    one_per_row[0] = -1;
    next = where(reshape(inputs_.batch.truncated, one_per_row), trace_.input(input, per_row.type()),
                 next);
    return stop_gradient(where(reshape(inputs_.batch.terminated, one_per_row), 0, next));
  }

  Expr value_of(const Schedule& schedule) override {
    return schedule_input(trace_, program_.schedules, schedule);
  }

  void minimize(Expr loss, const std::string& scope) override {
    const std::string prefix = scope.empty() ? "" : scope + "/";
    const bool applies = part_ != UpdatePart::gradient_only;
    add_report(prefix + "loss",
               part_ == UpdatePart::apply_only ? Expr() : mean(cast(loss, DType::f32)), true);
    vital_.push_back({loss, stage_.number});
    if (model_.optimizer.sums_loss()) loss = loss * static_cast<double>(loss_rows_);
    std::vector<Optimizer::Target> targets = write_gradients(loss, scope);
    trace_.next_phase();
    if (const std::optional<std::size_t> output = std::exchange(gate_output_, {})) {
      stage_ends_.push_back(trace_.phase());
      stage_.gate = {std::exchange(stage_.phase, stage_ends_.size()), *output};
    }
    if (trace_.learners() > 1) pool_gradients(targets);
    const auto value_now = [this](const Schedule& schedule) { return value_of(schedule); };
    const std::string name = scope.empty() ? "optimizer" : "optimizer/" + scope;
    add_report(prefix + "gradient_norm",
               applies ? model_.optimizer.apply(trace_, targets, value_now, name) : Expr(), true);
    add_report("learning_rate", applies ? value_of(model_.optimizer.learning_rate()) : Expr());
    trace_.next_phase();
    if (applies) clip_to_bounds(trace_, targets);
    ++stage_.updates;
    minimized_ = true;
  }

  void for_each_minibatch(std::int64_t epochs, std::int64_t size,
                          const std::function<void(const Minibatch&)>& body) override {
    if (in_loop_) throw Error("loops and periodic parts cannot be nested");
    if (epochs < 1 || size < 1) throw Error("a minibatch loop needs an epoch and a row at least");
    program_.loops.push_back({.stages = {close_stage()}});
    in_loop_ = in_minibatch_ = true;
    UpdateProgram::Loop loop{.epochs = epochs, .unit_steps = model_.drawn_steps()};
    if (batch().steps % loop.unit_steps != 0) {
      throw Error("with a memory, agent.sequence_steps must divide agent.rollout_steps, and " +
                  std::to_string(loop.unit_steps) + " does not divide " +
                  std::to_string(batch().steps));
    }
    loop.units = batch().steps * inputs_.batch.envs / loop.unit_steps;
    const std::int64_t each = std::clamp<std::int64_t>(size / loop.unit_steps, 1, loop.units);
    for (const auto& [units, repeats] :
         {std::pair(each, loop.units / each), std::pair(loop.units % each, std::int64_t{1})}) {
      if (units == 0) continue;
      stage_.repeats = repeats;
      body(open_minibatch(loop, each, units));
      loop.stages.push_back(close_stage());
    }
    program_.loops.push_back(std::move(loop));
    loss_rows_ = inputs_.rows;
    in_loop_ = in_minibatch_ = false;
  }

  void end_minibatches_if(Expr condition) override {
    if (!in_minibatch_ || stage_.updates > 0 || gate_output_ || condition.size() != 1)
      throw Error("end_minibatches_if takes one number, once in a minibatch, before minimize");
    gate_output_ = outputs_.size();
    outputs_.push_back(sum(trace_.of_all_learners(reshape(abs(condition), {1}))));
  }

  void move_targets(double rate) override {
    if (part_ != UpdatePart::gradient_only) move_target_weights(trace_, rate);
    trace_.next_phase();
  }

  void every_batches(std::int64_t period, const std::function<void()>& body) override {
    add_periodic({.every_batches = period}, body);
  }

  void every_steps(std::int64_t period, const std::function<void()>& body) override {
    add_periodic({.every_steps = period}, body);
  }

  void report(const std::string& name, Expr value) override {
    add_report(name, part_ == UpdatePart::apply_only ? Expr() : mean(cast(value, DType::f32)));
  }

  Expr in_env_units(Expr values) const override { return troupe::in_env_units(model_, values); }

  UpdateProgram finish() {
    if (!minimized_) throw Error("learn never calls minimize");
    if (inputs_.wants_errors && !program_.errors_output) {
      throw Error("replay draws by priority, but learn never calls prioritize");
    }
    program_.loops.push_back({.stages = {close_stage()}});
    if (inspect_) inspect_(trace_, vital_, outputs_);
    program_.lowered = lower(trace_, outputs_, packing_);

    join_phases();
    return std::move(program_);
  }

 private:
  void add_periodic(UpdateProgram::Loop loop, const std::function<void()>& body) {
    if (in_loop_) throw Error("loops and periodic parts cannot be nested");
    if (!loop.is_periodic()) throw Error("a period must be at least 1");
    if (loop.every_batches == 1) return body();
    program_.loops.push_back({.stages = {close_stage()}});
    in_loop_ = true;
    body();
    in_loop_ = false;
    loop.stages = {close_stage()};
    program_.loops.push_back(std::move(loop));
  }

  /// `each` is the units of a whole minibatch, and `units` those of this one.
  Minibatch open_minibatch(const UpdateProgram::Loop& loop, std::int64_t each, std::int64_t units) {
    const std::int64_t unit_steps = loop.unit_steps;
    loss_rows_ = units * unit_steps;
    const Expr rows = trace_.call("deal", {trace_.input(kMinibatchDraw, {DType::i64, {2}})},
                                  {{"units", loop.units},
                                   {"size", each},
                                   {"count", units},
                                   {"steps", unit_steps},
                                   {"envs", inputs_.batch.envs}});
    const auto selected = [&](std::int64_t count, Expr indices) {
      return [whole = inputs_of(trace_, count), indices](const Column& column) {
        return gather(whole(column), indices);
      };
    };
    Minibatch minibatch{trace_batch(model_, unit_steps, units, selected(inputs_.rows, rows),
                                    selected(inputs_.state_rows, slice(rows, 0, 0, units)))};
    minibatch.select = [rows, count = inputs_.rows](Expr per_row) {
      if (per_row.size(0) != count) throw Error("select takes one row for each row of the batch");
      return gather(per_row, rows);
    };
    return minibatch;
  }

  UpdateProgram::Stage close_stage() {
    if (gate_output_) throw Error("end_minibatches_if must be followed by minimize");
    trace_.next_phase();
    stage_ends_.push_back(trace_.phase());
    return std::exchange(stage_, {.number = stage_.number + 1, .phase = stage_ends_.size()});
  }

  /// Makes each stage one phase, and so one launch on a GPU. Drops stages that do nothing.
  void join_phases() {
    std::vector<std::vector<Instruction>> joined(stage_ends_.size());
    int phase = 0;
    for (std::size_t stage = 0; stage < joined.size(); ++stage) {
      for (; phase < stage_ends_[stage]; ++phase) {
        std::ranges::move(program_.lowered.phases[phase], std::back_inserter(joined[stage]));
      }
    }
    std::erase_if(program_.loops, [&](const UpdateProgram::Loop& loop) {
      const UpdateProgram::Stage& stage = loop.stages.front();
      return loop.units == 0 && joined[stage.phase].empty() && stage.reports.empty() &&
             stage.updates == 0;
    });
    program_.lowered.phases = std::move(joined);
  }

  /// Gives the variables that the loss can change.
  std::vector<Optimizer::Target> write_gradients(Expr loss, const std::string& scope) {
    std::vector<const Variable*> candidates;
    std::vector<Expr> reads;
    for (const Variable& variable : trace_.layout().variables()) {
      if (!variable.trainable || !(scope.empty() || variable.name.starts_with(scope + "/")))
        continue;
      candidates.push_back(&variable);
      reads.push_back(trace_.state(Layout::kWeights, variable.offset, variable.shape));
    }
    const std::vector<Expr> found = gradients(trace_, loss, reads);
    std::vector<Optimizer::Target> targets;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (!found[i]) continue;
      vital_.push_back({found[i], stage_.number});
      // Actors send whole gradients, so only a learner that computes its own can keep to rows.
      targets.push_back(part_ == UpdatePart::whole ? target_of(trace_, *candidates[i], found[i])
                                                   : Optimizer::Target{candidates[i]});
      if (part_ == UpdatePart::apply_only || targets.back().rows) continue;
      trace_.assign(trace_.state(Layout::kGradients, candidates[i]->offset, found[i].shape()),
                    found[i]);
    }
    if (targets.empty()) {
      throw Error(fmt::format(
          "the loss depends on no trainable variable of the scope \"{}\" in its phase", scope));
    }
    return targets;
  }

  /// One exchange covers each run of dense ones. What lies between them is not read before it is
  /// written again.
  void pool_gradients(std::vector<Optimizer::Target>& targets) {
    for (auto& [variable, rows, row_gradients] : targets) {
      if (!rows) continue;
      rows = trace_.of_all_learners(rows);
      row_gradients = trace_.of_all_learners(row_gradients) /
                      (model_.optimizer.sums_loss() ? 1 : trace_.learners());
    }
    for (auto run = targets.begin(); run != targets.end();) {
      const auto end = std::find_if(run, targets.end(),
                                    [](const auto& each) { return static_cast<bool>(each.rows); });
      if (end != run) {
        const std::size_t begin = run->variable->offset;
        const Expr own = trace_.state(Layout::kGradients, begin,
                                      {static_cast<std::int64_t>(end[-1].variable->end - begin)});
        const Expr total = trace_.call("sum_over_learners", {own}, {});
        trace_.assign(own, model_.optimizer.sums_loss() ? total : total / trace_.learners());
      }
      run = end == run ? end + 1 : end;
    }
    trace_.next_phase();
  }

  /// Every part lists the same names, whether or not it computes the value.
  void add_report(const std::string& name, Expr scalar, bool is_vital = false) {
    std::vector<std::string>& names = program_.metrics;
    const std::size_t index = std::ranges::find(names, name) - names.begin();
    if (index == names.size()) names.push_back(name);
    if (!scalar) return;
    stage_.reports.push_back({outputs_.size(), index, is_vital});
    outputs_.push_back(scalar);
  }

  const Model& model_;
  Inspection inspect_;
  UpdatePart part_;
  Packing packing_;
  Trace trace_;
  UpdateInputs inputs_;
  UpdateProgram program_;
  UpdateProgram::Stage stage_;
  std::vector<int> stage_ends_;  ///< For each stage, the first phase of the trace that follows it.
  std::vector<Expr> outputs_;
  std::int64_t loss_rows_;

  bool minimized_ = false;
  bool in_loop_ = false, in_minibatch_ = false;
  std::optional<std::size_t> gate_output_;  ///< Set until the next `minimize`.
  std::vector<VitalValue> vital_;
};

}  // namespace

bool UpdateProgram::Loop::is_due(const RunPosition& position) const {
  if (every_batches > 0) return (position.batch + 1) % every_batches == 0;
  return every_steps == 0 || passed_multiple(position.steps, position.steps_after, every_steps);
}

std::int64_t UpdateProgram::updates() const {
  std::int64_t count = 0;
  for (const Loop& loop : loops) {
    for (const Stage& stage : loop.stages) count += loop.epochs * stage.repeats * stage.updates;
  }
  return count;
}

double UpdateProgram::multiply_adds() const {
  double total = 0;
  for (const Loop& loop : loops) {
    for (const Stage& stage : loop.stages) {
      for (std::size_t phase = stage.gate ? stage.gate->phase : stage.phase; phase <= stage.phase;
           ++phase) {
        for (const Instruction& instruction : lowered.phases[phase]) {
          total += static_cast<double>(loop.epochs * stage.repeats) *
                   troupe::multiply_adds(instruction.op->def, instruction.call);
        }
      }
    }
  }
  return total;
}

std::int64_t UpdateProgram::minibatches() const {
  std::int64_t count = 0;
  for (const Loop& loop : loops) {
    for (const Stage& stage : loop.stages)
      count += loop.units > 0 ? loop.epochs * stage.repeats : 0;
  }
  return std::max<std::int64_t>(count, 1);
}

void UpdateProgram::end_after_first_minibatch() {
  for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
    if (loop->units == 0 || loop->stages.front().updates == 0) continue;
    loop->epochs = 1;
    loop->stages.resize(1);
    loop->stages.front().repeats = 1;
    loops.erase(loop + 1, loops.end());
    return;
  }
}

UpdateProgram trace_update(const Model& model, Layout& layout, std::int64_t envs, UpdatePart part,
                           Packing packing) {
  UpdateTracer tracer(model, layout, envs, part, packing);
  model.agent->learn(tracer);
  return tracer.finish();
}

UpdateProgram trace_for_inspection(const Model& model, std::int64_t envs,
                                   const Inspection& inspect) {
  Layout layout = model.layout;
  UpdateTracer tracer(model, layout, envs, UpdatePart::gradient_only, Packing::apart, inspect);
  model.agent->learn(tracer);
  return tracer.finish();
}

UpdateProgram trace_update(const Model& model, std::int64_t envs, UpdatePart part,
                           Packing packing) {
  Layout layout = model.layout;
  UpdateProgram program = trace_update(model, layout, envs, part, packing);
  model.require_unchanged(layout);
  if (program.metrics.size() > model.metrics.size()) {
    throw Error("the agent reports " + program.metrics.back() +
                ", which it did not when the run began");
  }
  return program;
}

}  // namespace troupe

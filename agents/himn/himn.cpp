// The planner and the answerer of the hierarchical interactive memory network (Gordon et al. 2018).
// The planner learns by A3C, among the commands that it predicts to be valid. That prediction and
// the answer learn from labels that only the loss sees.
#include "a3c/a3c_rule.h"
#include "builtin_agents.h"
#include "himn/fields.h"

namespace troupe {
namespace {

constexpr int kWindowSide = 5, kWaypoints = kWindowSide * kWindowSide;

class Himn final : public Agent {
 public:
  explicit Himn(const AgentSetup& setup)
      : body_(setup.network, 0, {{128, 128}, "relu", false}),
        rule_(setup),
        validity_weight_(setup.options.number(
            "validity_weight", 10, {0},
            "the weight of the validity's cross-entropy; 0 also allows every command")),
        answer_weight_(setup.options.number("answer_weight", 1, {0},
                                            "the weight of the answerer's cross-entropies")) {
    require_fields(setup, "Questions-v0",
                   {"map", "around", "question", "pitch", "time", "valid", "answer", "evidence"});
    const Space& action = setup.env.action;
    if (action.kind() != Space::Kind::multi_discrete || action.counts().size() != 2)
      setup.options.refuse("type", "needs an action of a command and an answer");
    commands_ = action.counts()[0];
    answers_ = action.counts()[1];
  }

  AgentTraits traits() const override {
    AgentTraits traits = rule_.traits();
    traits.optimizer = "adam";
    traits.normalize_observations = traits.normalize_images = false;
    return traits;
  }

  Decision act(const Situation& situation) const override {
    const Heads heads = heads_of(situation.observations);
    const Expr always = heads.value.graph().constant({DType::f32, {heads.value.size(), 1}}, {1});
    const Expr allowed = validity_weight_ > 0 ? concat({1 - less(heads.validity, 0), always}, 1)
                                              : broadcast_to(always, heads.commands.shape());
    const std::unique_ptr<Distribution> policy = categorical(heads.commands, {commands_}, allowed);
    const Expr command = situation.greedy ? policy->mode() : policy->sample();
    return {.action = concat({command, reshape(argmax(heads.answers), {-1, 1})}, 1),
            .value = heads.value,
            .outputs = {{"allowed", allowed}, {"answers", softmax(heads.answers)}}};
  }

  /// The mask is the one from acting, so that the command that was taken is always allowed.
  void learn(Update& update) const override {
    const Batch& batch = update.batch();
    const Heads heads = heads_of(batch.observations);
    const Expr planner_loss = rule_.loss(
        update, *categorical(heads.commands, {commands_}, batch.output("allowed")),
        slice(batch.actions, 1, 0, 1), heads.value,
        update.at_next_step(heads.value,
                            [this](const Observations& next) { return heads_of(next).value; }));

    const Observations labels = batch.observations.for_critic();
    const Expr validity_loss = mean(binary_cross_entropy(heads.validity, field(labels, "valid")));
    const Expr answer_loss = -mean(sum(log_softmax(heads.answers) * field(labels, "answer"), 1));
    const Expr evidence_loss =
        mean(binary_cross_entropy(heads.evidence, field(labels, "evidence")));
    update.report("validity_loss", validity_loss);
    update.report("answer_loss", answer_loss);
    update.report("evidence_loss", evidence_loss);
    update.minimize(planner_loss + validity_weight_ * validity_loss +
                    answer_weight_ * (answer_loss + evidence_loss));
  }

 private:
  struct Heads {
    Expr commands, answers;  ///< Logits.
    Expr validity;           ///< A logit for each command but the last, which is to answer.
    Expr evidence;           ///< The logit that the answer is certain, [rows, 1].
    Expr value;
  };

  /// Encodes each cell of a map together with the context. Gives [rows, side, side, units].
  static Expr read_cells(Expr map, Expr context, const std::string& name, std::int64_t units) {
    const Expr own = conv_layer(map, name + "/cell", {.filters = units, .size = 1});
    const Expr shared = dense_layer(context, name + "/context", {.units = units, .gain = 1});
    return relu(own + reshape(shared, {-1, 1, 1, units}));
  }

  /// Gives [rows, units].
  static Expr total_of(Expr cells) {
    return sum(reshape(cells, {cells.size(0), -1, cells.size(3)}), 1) / 4;
  }

  /// A rectangle of the crop, by the distances ahead and to the right of its first cell.
  static Expr part_of(Expr crop, int ahead, int depth, int right, int width) {
    return slice(slice(crop, 1, kWindowSide + ahead, depth), 2, kWindowSide + right, width);
  }

  /// What lies near and far on each of the four sides, wherever exactly it is.
  static std::vector<Expr> surroundings_in(Expr crop) {
    std::vector<Expr> totals;
    for (const int near : {-3, 1}) {
      totals.push_back(total_of(part_of(crop, near, 3, -2, 5)));
      totals.push_back(total_of(part_of(crop, -2, 5, near, 3)));
    }
    for (const int far : {-5, 4}) {
      totals.push_back(total_of(part_of(crop, far, 2, -5, 11)));
      totals.push_back(total_of(part_of(crop, -5, 11, far, 2)));
    }
    return totals;
  }

  Heads heads_of(const Observations& seen) const {
    require_one_frame(field(seen, "time"), 1);
    const Expr question = field(seen, "question");
    const std::int64_t rows = question.size(0);

    const Expr totals = total_of(read_cells(field(seen, "map"), question, "answerer", 24));
    const Expr summary = dense_layer(concat({totals, question}, 1), "answerer/dense", {64, "relu"});
    Heads heads{.answers = dense_layer(summary, "answerer/head", {.units = answers_, .gain = 1})};

    heads.evidence = dense_layer(summary, "answerer/evidence", {.units = 1, .gain = 0.01});

    const Expr context = concat({question, field(seen, "pitch")}, 1);
    const Expr crop = read_cells(field(seen, "around"), context, "planner", 12);
    const Expr window = part_of(crop, 1, kWindowSide, -2, kWindowSide);
    std::vector<Expr> inputs = surroundings_in(crop);
    inputs.insert(inputs.end(), {reshape(window, {rows, -1}), context, field(seen, "time"), summary,
                                 stop_gradient(softmax(heads.answers))});
    Observations joined = seen;
    joined.fields = {{"", concat(inputs, 1)}};
    const Expr features = body_(joined, "planner");

    // A waypoint's logit also has a term from the cells around it, by the same rule for all.
    const auto logits = [&](const std::string& name, std::int64_t count, std::int64_t size) {
      const Expr all = dense_layer(features, name + "/head", {.units = count, .gain = 0.01});
      if (count < kWaypoints) return all;  // the environment is flat
      const Expr local =
          conv_layer(window, name + "/waypoints",
                     {.filters = 1, .size = size, .sliding = {.padding = size / 2}, .gain = 0.01});
      return concat({slice(all, 1, 0, kWaypoints) + reshape(local, {rows, -1}),
                     slice(all, 1, kWaypoints, count - kWaypoints)},
                    1);
    };
    // Early answers are all punished, so without the evidence's logit the planner stops trying
    // them.
    const Expr own = logits("policy", commands_, 3);
    heads.commands = concat({slice(own, 1, 0, commands_ - 1),
                             slice(own, 1, commands_ - 1, 1) + 2 * stop_gradient(heads.evidence)},
                            1);
    heads.validity = logits("validity", commands_ - 1, 1);
    heads.value = reshape(dense_layer(features, "value/head", {.units = 1, .gain = 1}), {-1});
    return heads;
  }

  Network body_;
  A3cRule rule_;
  double validity_weight_, answer_weight_;
  std::int64_t commands_ = 0, answers_ = 0;
};

}  // namespace

void add_himn(Registry& registry) {
  registry.add_agent<Himn>("himn", "an A3C planner with learned validity and a supervised answer");
}

}  // namespace troupe

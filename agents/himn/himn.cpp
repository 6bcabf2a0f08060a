// The planner and the answerer of the hierarchical interactive memory network (Gordon et al. 2018).
// The planner learns by A3C, among the commands that it predicts to be valid. That prediction and
// the answer learn from labels that only the loss sees.
#include "a3c/a3c_rule.h"
#include "builtin_agents.h"
#include "himn/fields.h"

namespace troupe {
namespace {

class Himn final : public Agent {
 public:
  explicit Himn(const AgentSetup& setup)
      : body_(setup.network, 0, {{128, 128}, "relu", false}),
        rule_(setup),
        validity_weight_(setup.options.number(
            "validity_weight", 1, {0},
            "the weight of the validity's cross-entropy; 0 also allows every command")),
        answer_weight_(setup.options.number("answer_weight", 1, {0},
                                            "the weight of the answer's cross-entropy")) {
    require_fields(setup, "Questions-v0",
                   {"map", "around", "question", "pitch", "time", "valid", "answer"});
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
    update.report("validity_loss", validity_loss);
    update.report("answer_loss", answer_loss);
    update.minimize(planner_loss + validity_weight_ * validity_loss + answer_weight_ * answer_loss);
  }

 private:
  struct Heads {
    Expr commands, answers;  ///< Logits.
    Expr validity;           ///< A logit for each command but the last, which is to answer.
    Expr value;
  };

  /// Encodes each cell of a map together with the context. Gives [rows, cells, units].
  static Expr read_cells(Expr map, Expr context, const std::string& name, std::int64_t units) {
    const std::int64_t rows = map.size(0);
    const Expr own = conv_layer(map, name + "/cell", {.filters = units, .size = 1});
    const Expr shared = dense_layer(context, name + "/context", {.units = units, .gain = 1});
    return relu(reshape(own, {rows, -1, units}) + reshape(shared, {rows, 1, units}));
  }

  Heads heads_of(const Observations& seen) const {
    const Expr question = field(seen, "question");
    const std::int64_t rows = question.size(0);

    const Expr totals = sum(read_cells(field(seen, "map"), question, "answerer", 32), 1) / 8;
    const Expr summary = dense_layer(concat({totals, question}, 1), "answerer/dense", {64, "relu"});
    Heads heads{.answers = dense_layer(summary, "answerer/head", {.units = answers_, .gain = 1})};

    const Expr context = concat({question, field(seen, "pitch")}, 1);
    const Expr cells = read_cells(field(seen, "around"), context, "planner", 8);
    Observations joined = seen;
    joined.fields = {{"", concat({reshape(cells, {rows, -1}), context, field(seen, "time"), summary,
                                  stop_gradient(softmax(heads.answers))},
                                 1)}};
    const Expr features = body_(joined, "planner");
    heads.commands = dense_layer(features, "policy/head", {.units = commands_, .gain = 0.01});
    heads.validity = dense_layer(features, "validity/head", {.units = commands_ - 1, .gain = 0.01});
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

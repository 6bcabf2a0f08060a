#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "evaluation.h"
#include "predictor.h"
#include "support/rig.h"
#include "troupe/distribution.h"
#include "troupe/layers.h"

namespace troupe::test {
namespace {

using testing::Each;
using testing::HasSubstr;

Expr constant_like(const Observations& seen, double value, DType dtype = DType::f32) {
  return seen.first.graph().constant({dtype, {seen.first.size(), 1}}, {value});
}

/// An environment that notes the actions it gets, with a time limit of 3.
void script_listener(Rig& rig, const Space& actions, Values& received) {
  rig.script({Space::box({1}, {0}, {200}), actions, 3}, [&](int step, Action action, Random&,
                                                            Observation observation) {
    if (step > 0)
      received.push_back(action.values.empty() ? double(action.choices[0]) : action.values[0]);
    observation.set({110});
    return Outcome{1};
  });
}

void evaluate(Rig& rig, std::int64_t episodes) {
  Evaluation evaluation(rig.experiment->model, {.episodes = episodes, .max_envs = 1});
  evaluation.store().import_variables(rig.learner->checkpoint());
  evaluation.advance(1000);
}

Predictor predictor_for(Rig& rig) {
  return {{rig.experiment, {rig.learner->checkpoint()}}, {}, [](const std::string&) {}};
}

TEST(Actions, AreClippedForTheEnvironmentAndStoredAsSampled) {
  Rig rig;
  Values received;
  script_listener(rig, Space::box({1}, {-1}, {1}), received);
  const auto standard = [](const Observations& seen) {
    return gaussian(constant_like(seen, 0), constant_like(seen, 0));
  };
  rig.probe(
      {[&](const Observations& seen, bool) {
         return Decision{constant_like(seen, 2), standard(seen)->log_prob(constant_like(seen, 2))};
       },
       [&](Update& update) {
         const Batch& batch = update.batch();
         const Expr ratio =
             exp(standard(batch.observations)->log_prob(batch.actions) - batch.log_probs);
         return concat({reshape(batch.actions, {1}), batch.log_probs, ratio}, 0);
       }});
  rig.configure("Scripted", "probe");
  rig.start();
  rig.rounds();
  EXPECT_EQ(received, Values{1});
  EXPECT_LT(worst_error(rig.probed(), {2, -2.9189385, 1}), 1e-6);
}

TEST(Actions, AreScaledAlikeInTrainingEvaluationAndPrediction) {
  struct Case {
    double low, high, chosen, expected;
  };
  for (const Case& c :
       {Case{0, 10, 0.5, 7.5}, Case{-INFINITY, INFINITY, 30, 30}, Case{2, INFINITY, -4, 2}}) {
    Rig rig;
    Values received;
    script_listener(rig, Space::box({1}, {c.low}, {c.high}), received);
    rig.probe(
        {[&](const Observations& seen, bool) { return Decision{constant_like(seen, c.chosen)}; }});
    rig.configure("Scripted", "probe");
    rig.start();
    rig.rounds();
    evaluate(rig, 1);
    EXPECT_EQ(received, Values(4, c.expected));
    EXPECT_EQ(std::stod(predictor_for(rig).answer(R"({"observation": [1]})").substr(12)),
              c.expected);
  }
}

TEST(Actions, CountFromTheStartOfADiscreteSpace) {
  for (const auto& [space, expected] :
       {std::pair(Space::discrete(3, -1), std::set<double>{-1, 0, 1}),
        std::pair(Space::discrete(1, 2), std::set<double>{2})}) {
    Rig rig;
    Values received;
    script_listener(rig, space, received);
    rig.configure("Scripted", "a3c");
    rig.start();
    rig.rounds();
    EXPECT_EQ(std::set(received.begin(), received.end()), expected);
  }
}

TEST(Observations, ReachTheNetworkOneHotAndChannelsLast) {
  Rig rig;
  const Space space = Space::tuple({Space::discrete(3, -1), Space::multi_discrete({2, 3}, {5, 0}),
                                    Space::box({2, 5, 6}, {0}, {255}, DType::u8)});
  rig.script({space, Space::discrete(2)}, [](int, Action, Random&, Observation observation) {
    observation.set({-1}, 0);
    observation.set({6, 1}, 1);
    std::iota(observation.field<std::uint8_t>(2).begin(), observation.field<std::uint8_t>(2).end(),
              0);
    return Outcome{};
  });
  rig.probe({.learn = [](Update& update) {
    const auto& fields = update.batch().observations.fields;
    EXPECT_EQ(fields[2].value.type(), (TensorType{DType::u8, {1, 5, 6, 2}}));
    const Expr pixels = slice(reshape(cast(fields[2].value, DType::f32), {1, -1}), 1, 0, 4);
    return concat({fields[0].value, fields[1].value, pixels}, 1);
  }});
  rig.configure("Scripted", "probe");
  rig.start();
  rig.rounds();
  EXPECT_EQ(rig.probed(), (Values{1, 0, 0, 0, 1, 0, 1, 0, 0, 30, 1, 31}));
}

/// An LSTM with every gate wide open, whose cell therefore gains 1 a step.
Expr count_steps(const Observations& seen) {
  Graph& graph = seen.first.graph();
  const std::int64_t rows = seen.first.size();
  const Expr before = seen.recall("counter", 2);
  const Expr states = lstm(graph.constant({DType::f32, {rows, 4}}, {50}),
                           graph.constant({DType::f32, {1, 4}}, {0}), before, seen.first);
  seen.remember("counter", slice(states, 0, rows - before.size(0), before.size(0)));
  return slice(states, 1, 1, 1);
}

TEST(RecurrentState, IsCarriedAndResetAlikeByActorLearnerEvaluatorAndPredictor) {
  Rig rig;
  Values received;
  script_listener(rig, Space::box({1}, {-INFINITY}, {INFINITY}), received);
  rig.probe({[](const Observations& seen, bool) { return Decision{count_steps(seen)}; },
             [](Update& update) {
               const Expr now = count_steps(update.batch().observations);
               return concat({now, update.at_next_step(now, count_steps)}, 1);
             }});
  rig.configure("Scripted", "probe", {"agent.rollout_steps=2"});
  rig.start();
  Values learned;
  for (int round = 0; round < 3; ++round) {
    rig.rounds();
    for (const double value : rig.probed()) learned.push_back(value);
  }
  const Values expected{1, 2, 3, 1, 2, 3};
  EXPECT_LT(worst_error(std::exchange(received, {}), expected), 1e-5);
  EXPECT_LT(worst_error(learned, {1, 2, 2, 3, 3, 4, 1, 2, 2, 3, 3, 4}), 1e-5)
      << "each with the next";
  evaluate(rig, 2);
  EXPECT_LT(worst_error(std::exchange(received, {}), expected), 1e-5);

  Predictor predictor = predictor_for(rig);
  for (int i = 0; i < 6; ++i) {
    const std::string request =
        i == 3 ? R"({"observation": 0, "reset": true})" : R"({"observation": 0})";
    received.push_back(std::stod(predictor.answer(request).substr(12)));
  }
  EXPECT_LT(worst_error(received, expected), 1e-5);
}

TEST(Statistics, ReachEveryActorAfterAResumeAndEvaluationAndPrediction) {
  Rig rig;
  Values received;
  bool settled = false;
  rig.script({Space::box({1}, {0}, {200}), Space::box({1}, {-INFINITY}, {INFINITY}), 2},
             [&](int step, Action action, Random&, Observation observation) {
               if (step > 0) received.push_back(action.values[0]);
               observation.set({settled || step == 0 ? 110.0 : 90.0});  // mean 100, deviation 10
               return Outcome{};
             });
  rig.probe({[](const Observations& seen, bool) { return Decision{seen.fields[0].value}; }});
  rig.configure("Scripted", "probe",
                {"agent.rollout_steps=2", "actors.count=3", "normalize.observations=true"});
  rig.start();
  rig.rounds(2);
  const NamedTensors checkpoint = rig.learner->checkpoint();

  settled = true;
  received.clear();
  rig.start({.resume = &checkpoint});
  evaluate(rig, 5);
  EXPECT_THAT(predictor_for(rig).answer(R"({"observation": [110]})"),
              HasSubstr(R"("action": [1],)"));
  rig.rounds();
  EXPECT_EQ(received, Values(5 * 2 + 3 * 2, 1));
}

// Pixel 0 is background. Pixel 1 is 110 and then 90, with a mean of 100 and a deviation of 10.
TEST(ClippedNormalization, TakesAnImagesBackgroundAwayOnceItHasBeenSeen) {
  Rig rig;
  rig.script({Space::box({8, 8}, {0}, {255}, DType::u8), Space::discrete(2), 2},
             [](int step, Action, Random&, Observation observation) {
               std::ranges::fill(observation.bytes(), std::byte{87});
               observation.bytes()[1] = step == 0 ? std::byte{110} : std::byte{90};
               return Outcome{};
             });
  rig.probe({.learn = [](Update& update) {
    const Expr pixels = reshape(update.batch().observations.fields[0].value, {2, 64});
    return reshape(slice(pixels, 1, 0, 2), {4});
  }});
  rig.configure("Scripted", "probe",
                {"agent.rollout_steps=2", "normalize.images=true", "normalize.form=clipped"});
  rig.start();
  rig.rounds();
  EXPECT_LT(worst_error(rig.probed(), {87 / 255.0, 110 / 255.0, 87 / 255.0, 90 / 255.0}), 1e-6);
  rig.rounds();
  EXPECT_LT(worst_error(rig.probed(), {0, 1, 0, -1}), 1e-6);
}

// The discounted returns of an episode are 1, 1.9 and 2.71, with a variance of 0.4878. The
// unit-free form goes on through the time limit, to 3.439, 4.0951 and 4.68559, with a variance
// of 1.58707.
TEST(RewardNormalization, DividesByTheDeviationOfTheDiscountedReturn) {
  for (const auto& [form, rounds, variance] :
       {std::tuple("clipped", 2, 0.4878), {"unit_free", 1, 1.58707}}) {
    Rig rig;
    rig.probe({.learn = [](Update& update) { return update.batch().rewards; }});
    rig.configure(
        "Counter", "probe",
        {"agent.rollout_steps=6", "normalize.rewards=true", "normalize.form=" + std::string(form)});
    rig.start();
    rig.rounds(rounds);
    EXPECT_THAT(rig.probed(), Each(testing::DoubleNear(1 / std::sqrt(variance), 1e-5)));
  }
}

TEST(Evaluation, DoesNotFavourShortEpisodes) {
  class Lasting final : public EnvironmentWith<int> {
   public:
    explicit Lasting(int length) : length_(length) {}
    void reset(Random& /*random*/, Observation /*observation*/) override { state_ = 0; }
    Outcome step(Action /*action*/, Random& /*random*/, Observation /*observation*/) override {
      return {1, ++state_ == length_};
    }

   private:
    int length_;
  };
  Rig rig;
  int made = 0;
  rig.catalog.add_env("Lasting", "", [&](const Options&) {
    return EnvFactory::of({Space::discrete(1), Space::discrete(2)},
                          [&] { return std::make_unique<Lasting>(made++ == 0 ? 1 : 10); });
  });
  rig.configure("Lasting", "a3c");
  Evaluation evaluation(rig.experiment->model, {.episodes = 4, .max_envs = 2});
  ASSERT_TRUE(evaluation.advance(100));
  EXPECT_EQ(evaluation.result().episodes, 4);
  EXPECT_EQ(evaluation.result().mean_return, 5.5);
  EXPECT_EQ(evaluation.result().std_return, 4.5);
}

TEST(Predictor, StacksFramesAndIsUnchangedByABadRequest) {
  Rig rig;
  rig.script({Space::box({1}, {0}, {9}), Space::box({2}, {-INFINITY}, {INFINITY})}, {});
  rig.probe({[](const Observations& seen, bool) { return Decision{seen.fields[0].value}; }});
  rig.configure("Scripted", "probe", {"env.frame_stack=2"});
  rig.learner = std::make_unique<Learner>(rig.experiment, open_device("cpu"));
  Predictor predictor = predictor_for(rig);
  EXPECT_EQ(predictor.answer(R"({"observation": [1]})"), R"({"action": [1, 1], "value": null})");
  EXPECT_THAT(error_of([&] { predictor.answer(R"({"observation": [7, 7], "reset": true})"); }),
              HasSubstr("shape [1]"));
  EXPECT_THAT(error_of([&] { predictor.answer(R"({"observation": [1e39]})"); }),
              HasSubstr("no f32"));
  EXPECT_EQ(predictor.answer(R"({"observation": [2.5]})"),
            R"({"action": [1, 2.5], "value": null})");
}

// The probe's actions are not random, so the halves must play just what the whole batch plays.
TEST(DoubleBuffering, FillsTheSameRolloutsAndResumesExactly) {
  Rig rig;
  rig.probe({});
  const auto played = [&](const char* setting, int rounds, const LearnerStart& start = {}) {
    rig.configure("CartPole-v1", "probe",
                  {"actors.envs_each=6", "agent.rollout_steps=7", "env.time_limit=9", setting});
    rig.start(start);
    rig.rounds(rounds);
    return rig.delivered.back().rollout();
  };
  const Rollout whole = played("actors.double_buffer=false", 4);
  ASSERT_FALSE(whole.final_rows.empty());
  played("actors.double_buffer=true", 2);
  const NamedTensors part = rig.learner->checkpoint();
  const Rollout halves = played("actors.double_buffer=true", 2, {.resume = &part});
  EXPECT_TRUE(halves.seen == whole.seen && halves.acted == whole.acted);
  EXPECT_EQ(halves.final_rows, whole.final_rows);
  EXPECT_EQ(halves.finals, whole.finals);
}

}  // namespace
}  // namespace troupe::test

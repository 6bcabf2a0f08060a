// Interactive question answering (Gordon et al. 2018). An action is a planner's command to the
// navigator, the scanner or the manipulator, together with its present answer.
#include <algorithm>
#include <cmath>
#include <optional>

#include "builtin_envs.h"
#include "questions/picture.h"
#include "questions/predictor.h"
#include "troupe/error.h"

namespace troupe::questions {
namespace {

/// These follow the waypoints among the commands.
enum Command : std::uint8_t { kLeft, kRight, kUp, kDown, kOpen, kClose, kAnswer, kCommands };
constexpr int kMostMoves = 200;
constexpr int kStraightAhead = kWindowSide / 2;

struct Rules {
  explicit Rules(const Options& options)
      : kitchens(options),
        flat(options.flag("flat", false, "one step forward takes the place of the 25 waypoints")),
        detection_errors(options.number("detection_errors", 0, {0, 0.5},
                                        "the chance that a look misses an object; one that is not "
                                        "there is seen a tenth as often")),
        navigator(
            options.only_if(!flat, "flat is false")
                .paths("navigator",
                       "a policy file from Waypoints-v0; without one the navigator is perfect")) {
    if (navigator.size() > 1) options.refuse("navigator", "must be the path of one policy file");
    try {
      predictor();
    } catch (const Error& error) {
      options.refuse("navigator", std::string("cannot be used: ") + error.what());
    }
  }

  int waypoints() const { return flat ? 1 : kWindow; }
  std::optional<Predictor> predictor() const {
    return navigator.empty() ? std::nullopt : std::optional(Predictor(navigator[0]));
  }

  Kitchens kitchens;
  bool flat;
  double detection_errors;
  std::vector<std::string> navigator;
};

struct Episode {
  Random kitchen;
  Search search;
  Costs costs;
  int moves, failed_moves;
  int answer;
  bool over;
};

class Questions final : public Environment {
 public:
  explicit Questions(const Rules& rules) : rules_(rules), predictor_(rules.predictor()) {}

  static EnvSpec spec(const Rules& rules) {
    const auto map = [](int side) {
      return Space::box({side, side, SemanticMap::kChannels}, {0}, {255}, DType::u8);
    };
    const int commands = rules.waypoints() + kCommands;
    return {
        .observation = Space::dict({{"map", map(kSide)},
                                    {"around", map(SemanticMap::kCropSide)},
                                    {"question", Space::multi_discrete({kTypes, kObjects, kKinds})},
                                    {"pitch", Space::discrete(3, -1)},
                                    {"time", Space::box({1}, {0}, {1})},
                                    {"valid", Space::multi_binary({commands - 1})},
                                    {"answer", Space::discrete(kAnswers)},
                                    {"evidence", Space::multi_binary({1})}}),
        .action = Space::multi_discrete({commands, kAnswers}),
        .metrics = {"accuracy", "existence", "counting", "containment", "evidence", "moves",
                    "invalid"},
        .critic_only = {"valid", "answer", "evidence"}};
  }

  void reset(Random& random, Observation observation) override {
    state_ = {.kitchen = rules_.kitchens.draw(random), .answer = -1};
    kitchen_ = Kitchen(state_.kitchen);
    state_.search = Search::begin(kitchen_, random);
    state_.costs = predictor_ ? Costs::unknown() : Costs::true_of(kitchen_);
    state_.search.look(kitchen_, rules_.detection_errors, random);
    observe(observation);
  }

  Outcome step(Action action, Random& random, Observation observation) override {
    const Search& search = state_.search;
    const int command = action.choices[0], seen_before = search.cells_seen;
    const Receptacles searched_before = search.searched;
    const bool settled_before = has_evidence();
    state_.answer = action.choices[1];

    const bool answers = command - rules_.waypoints() == kAnswer;
    double reward = settled_before && is_right() ? 1 : -3;
    if (!answers) {
      const bool done = obey(command, random);
      const Receptacles news = search.searched & ~searched_before & search.question.relevant;
      reward = -0.001 + (search.cells_seen - seen_before) / 260.0 - (done ? 0 : 0.005) +
               (settled_before ? 0 : 0.2 * static_cast<double>(news.count())) +
               (has_evidence() && !settled_before ? 1 : 0) - (settled_before ? 0.01 : 0);
    }
    // Running out of moves costs nothing, since a discounted penalty would pay for stalling.
    state_.over = answers || state_.moves >= kMostMoves;
    observe(observation);
    return {.reward = reward, .terminated = answers, .truncated = state_.over && !answers};
  }

  void metrics(std::span<double> values) const override {
    std::ranges::fill(values, NAN);
    values[0] = values[1 + state_.search.question.type] = is_right() ? 1 : 0;
    values[4] = has_evidence() ? 1 : 0;
    values[5] = state_.moves;
    if (state_.moves > 0) values[6] = static_cast<double>(state_.failed_moves) / state_.moves;
  }

  Picture render() const override {
    return draw_search(kitchen_, state_.search, state_.answer, state_.over);
  }

  bool save(ByteWriter& writer) const override {
    writer.write(state_);
    return true;
  }
  void load(ByteReader& reader) override {
    reader.read(state_);
    kitchen_ = Kitchen(state_.kitchen);
  }

 private:
  bool has_evidence() const { return state_.search.question.is_settled_by(state_.search.searched); }
  bool is_right() const { return state_.answer == state_.search.question.answer; }
  Cell waypoint(int command) const {
    return in_window(state_.search.pose, rules_.flat ? kStraightAhead : command);
  }

  bool is_valid(int command) const {
    const Search& search = state_.search;
    const int which = command - rules_.waypoints();
    if (which < 0) return kitchen_.is_free(waypoint(command));
    if (which == kUp || which == kDown) return search.pitch != (which == kUp ? 1 : -1);
    if (which == kOpen || which == kClose) return search.handled(kitchen_, which == kOpen) >= 0;
    return true;
  }

  /// Takes at least one move, and says whether the command was carried out.
  bool obey(int command, Random& random) {
    Search& search = state_.search;
    const int which = command - rules_.waypoints();
    if (which < 0) return walk_to(waypoint(command), random);
    if (!is_valid(command)) return end_move(false, random);
    if (which == kLeft || which == kRight)
      search.pose = search.pose.turned(which == kLeft ? -1 : 1);
    if (which == kUp || which == kDown) search.pitch += which == kUp ? 1 : -1;
    if (which == kOpen || which == kClose)
      search.shut.flip(search.handled(kitchen_, which == kOpen));
    return end_move(true, random);
  }

  /// To give a waypoint up counts as a failed move, unless a bump has just shown it to be blocked.
  bool walk_to(Cell cell, Random& random) {
    Walk walk = Walk::to(cell, state_.search.pose);
    if (predictor_) predictor_->forget();
    bool moved = true;
    while (!walk.is_over(state_.costs) || walk.moves == 0) {
      if (predictor_) predictor_->look(kitchen_, walk.pose, random, state_.costs);
      if (walk.is_over(state_.costs) || state_.moves == kMostMoves) break;
      moved = walk.move(kitchen_, state_.costs);
      state_.search.pose = walk.pose;
      end_move(moved, random);
    }
    const bool gave_up = moved && state_.costs.seems_blocked(cell) && state_.moves < kMostMoves;
    return gave_up ? end_move(false, random) : walk.pose == walk.goal;
  }

  bool end_move(bool succeeded, Random& random) {
    ++state_.moves;
    state_.failed_moves += succeeded ? 0 : 1;
    if (succeeded) state_.search.look(kitchen_, rules_.detection_errors, random);
    return succeeded;
  }

  void observe(Observation observation) const {
    const Search& search = state_.search;
    search.map.write_whole(observation.field<std::uint8_t>(0));
    search.map.write_crop(search.pose, observation.field<std::uint8_t>(1));
    const Question& question = search.question;
    std::ranges::copy(std::array<int, 3>{question.type, question.object, question.container},
                      observation.field<std::int32_t>(2).begin());
    observation.field<std::int32_t>(3)[0] = search.pitch;
    observation.set({static_cast<double>(state_.moves) / kMostMoves}, 4);
    int command = 0;
    for (std::uint8_t& valid : observation.field<std::uint8_t>(5))
      valid = is_valid(command++) ? 1 : 0;
    observation.field<std::int32_t>(6)[0] = question.answer;
    observation.field<std::uint8_t>(7)[0] = has_evidence() ? 1 : 0;
  }

  Rules rules_;
  std::optional<Predictor> predictor_;
  Episode state_{};
  Kitchen kitchen_{state_.kitchen};
};

}  // namespace
}  // namespace troupe::questions

void troupe::add_questions(Registry& registry) {
  using questions::Questions;
  registry.add_env("Questions-v0", "search a kitchen to answer a question about the things in it",
                   [](const Options& options) {
                     const questions::Rules rules(options);
                     return EnvFactory::of(Questions::spec(rules),
                                           [=] { return std::make_unique<Questions>(rules); });
                   });
}

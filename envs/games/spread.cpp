// Three particles are to cover three landmarks without touching each other. The task and its
// numbers are those of Lowe et al. 2017, as the package mpe2 has them.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>

#include "builtin_envs.h"
#include "drawing.h"
#include "troupe/game.h"

namespace troupe {
namespace {

constexpr int kPlayers = 3;
using Vector = std::complex<double>;

double length(Vector vector) { return std::sqrt(std::norm(vector)); }

struct Particles {
  std::array<Vector, kPlayers> places, velocities, landmarks;
};

class Spread final : public GameWith<Particles> {
 public:
  static GameSpec spec() {
    GameSpec spec{.time_limit = 25, .metrics = {"distance"}, .state = unbounded(6 * kPlayers)};
    for (int player = 0; player < kPlayers; ++player)
      spec.players.push_back(
          {"player_" + std::to_string(player), unbounded(4 * kPlayers + 2), Space::discrete(5)});
    return spec;
  }

  void reset(Random& random, Turn& turn) override {
    state_ = {};
    for (int player = 0; player < kPlayers; ++player) {
      state_.places[player] = {random.uniform(-1, 1), random.uniform(-1, 1)};
      state_.landmarks[player] = {random.uniform(-1, 1), random.uniform(-1, 1)};
      turn.acts(player);
    }
  }

  void step(Moves moves, Random& /*random*/, Turn& turn) override {
    constexpr std::array<Vector, 5> kPushes{{{0, 0}, {-5, 0}, {5, 0}, {0, -5}, {0, 5}}};
    std::array<Vector, kPlayers> forces;
    for (int player = 0; player < kPlayers; ++player)
      forces[player] = kPushes[moves[player].choices[0]] + contact(player);
    for (int player = 0; player < kPlayers; ++player) {
      state_.places[player] += 0.1 * state_.velocities[player];
      state_.velocities[player] = 0.75 * state_.velocities[player] + 0.1 * forces[player];
    }
    const double uncovered = distance();
    for (int player = 0; player < kPlayers; ++player) {
      const auto touches = [&](Vector place) {
        return length(place - state_.places[player]) < 2 * kRadius;
      };
      const auto others = static_cast<double>(std::ranges::count_if(state_.places, touches) - 1);
      turn.pay(player, -(uncovered + others) / 2);
      turn.acts(player);
    }
  }

  /// Its velocity and place, and the ways to the landmarks and to the others.
  void observe(int player, Observation observation) const override {
    float* next = observation.field<float>().data();
    const Vector own = state_.places[player];
    put(state_.velocities[player], next);
    put(own, next);
    for (const Vector landmark : state_.landmarks) put(landmark - own, next);
    for (int other = 1; other < kPlayers; ++other)
      put(state_.places[(player + other) % kPlayers] - own, next);
  }

  void observe_state(Observation observation) const override {
    float* next = observation.field<float>().data();
    for (const auto& vectors : {state_.places, state_.velocities, state_.landmarks}) {
      for (const Vector vector : vectors) put(vector, next);
    }
  }

  void metrics(std::span<double> values) const override { values[0] = distance() / kPlayers; }

  Picture render() const override {
    Drawing drawing(360, 360, {0, 0}, 3);
    for (const Vector place : state_.places)
      drawing.disc({place.real(), place.imag()}, kRadius, Drawing::Ink::blue);
    for (const Vector mark : state_.landmarks)
      drawing.disc({mark.real(), mark.imag()}, 0.05, Drawing::Ink::dark);
    return drawing.shown_for(0.1);
  }

 private:
  static constexpr double kRadius = 0.15;

  static Space unbounded(int size) { return Space::box({size}, {-INFINITY}, {INFINITY}); }

  static void put(Vector vector, float*& next) {
    *next++ = static_cast<float>(vector.real());
    *next++ = static_cast<float>(vector.imag());
  }

  /// The force with which the others push it away.
  Vector contact(int player) const {
    Vector force;
    for (const Vector place : state_.places) {
      const Vector away = state_.places[player] - place;
      const double apart = length(away), depth = 1000 * (2 * kRadius - apart);
      if (apart > 0 && depth > -40) force += 0.1 * std::log1p(std::exp(depth)) * away / apart;
    }
    return force;
  }

  /// The sum over the landmarks of how far the nearest player is.
  double distance() const {
    double sum = 0;
    for (const Vector landmark : state_.landmarks) {
      double nearest = INFINITY;
      for (const Vector place : state_.places)
        nearest = std::min(nearest, length(place - landmark));
      sum += nearest;
    }
    return sum;
  }
};

}  // namespace

void add_spread(Registry& registry) {
  registry.add_env("Spread-v0",
                   "three players cover three landmarks; less for distance and for touching",
                   [](const Options&) {
                     return game_env(Spread::spec(), [] { return std::make_unique<Spread>(); });
                   });
}

}  // namespace troupe

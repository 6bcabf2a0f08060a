#include "questions/predictor.h"

#include "troupe/error.h"
#include "troupe/policy.h"

namespace troupe::questions {
namespace {

constexpr int kPredictorInputs = Kitchen::kRays + kWindow;

void check(const char* failure) {
  if (failure != nullptr) throw Error(failure);
}

}  // namespace

Predictor::Predictor(const std::string& path) : policy_(nullptr, troupe_policy_free) {
  TroupePolicy* loaded = nullptr;
  check(troupe_policy_load(path.c_str(), &loaded));
  policy_.reset(loaded);
  if (troupe_policy_observation_size(loaded) != kPredictorInputs ||
      troupe_policy_action_size(loaded) != kWindow)
    throw Error(path + " was not trained on Waypoints-v0");
}

void Predictor::forget() { troupe_policy_reset(policy_.get()); }

void Predictor::look(const Kitchen& kitchen, Pose pose, Random& random, Costs& costs) {
  std::array<float, kPredictorInputs> seen{};
  kitchen.scan(pose, random, seen);
  for (int place = 0; place < kWindow; ++place)
    seen[Kitchen::kRays + place] = static_cast<float>(cell_under(pose, place));
  std::array<float, kWindow> blocked{};
  check(troupe_policy_act(policy_.get(), seen.data(), seen.size(), nullptr, 0, blocked.data(),
                          blocked.size()));
  costs.predict(pose, blocked);
}

}  // namespace troupe::questions

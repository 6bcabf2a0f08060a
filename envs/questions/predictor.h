#pragma once

#include <memory>
#include <string>

#include "questions/navigator.h"

struct TroupePolicy;

namespace troupe::questions {

/// A policy file that was trained on Waypoints-v0, which predicts the blocked places from a scan.
class Predictor {
 public:
  /// Throws `Error` if the file holds no such policy.
  explicit Predictor(const std::string& path);

  void forget();
  void look(const Kitchen& kitchen, Pose pose, Random& random, Costs& costs);

 private:
  std::unique_ptr<TroupePolicy, void (*)(TroupePolicy*)> policy_;
};

}  // namespace troupe::questions

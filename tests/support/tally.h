#pragma once

#include <deque>

#include "learner_loop.h"

namespace troupe::test {

/// Keeps what a learner loop sends.
class Tally final : public LearnerLoop::Outbox {
 public:
  void grant(const Grant& grant) override { grants.push_back(grant); }
  void yield() override { ++yields; }
  void log(const Progress& /*progress*/) override { ++lines; }
  void save(CheckpointPtr /*checkpoint*/) override { ++saves; }
  void evaluate(CheckpointPtr /*checkpoint*/) override { ++evaluations; }
  void show(const Progress& /*progress*/) override {}
  void done(const std::string& reason) override { stop_reason = reason; }

  std::deque<Grant> grants;
  int yields = 0, lines = 0, saves = 0, evaluations = 0;
  std::string stop_reason;
};

}  // namespace troupe::test

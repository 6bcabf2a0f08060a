#pragma once

#include <deque>

#include "learner_loop.h"

namespace troupe::test {

/// Keeps what a learner loop sends.
class Tally final : public LearnerLoop::Outbox {
 public:
  void grant(const Credit& credit) override { credits.push_back(credit); }
  void yield() override { ++yields; }
  void write(Writing kind, std::function<void(RunWriter&)> /*action*/) override {
    lines += kind == Writing::line ? 1 : 0;
    saves += kind == Writing::checkpoint ? 1 : 0;
    unwritten.push_back(kind);
  }
  void fail(const std::string& /*message*/) override { stop_reason = "error"; }
  void tell(const std::string& /*notice*/) override {}
  void evaluate(CheckpointPtr /*checkpoint*/) override { ++evaluations; }
  void show(const Progress& /*progress*/) override {}
  void done(const std::string& reason) override { stop_reason = reason; }

  /// Answers as a writer would that had kept up.
  void write_all(LearnerLoop& loop) {
    for (const Writing kind : std::exchange(unwritten, {})) loop.written(kind);
  }

  std::deque<Credit> credits;
  std::vector<Writing> unwritten;
  int yields = 0, lines = 0, saves = 0, evaluations = 0;
  std::string stop_reason;
};

}  // namespace troupe::test

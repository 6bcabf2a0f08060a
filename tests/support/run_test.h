#pragma once

#include <gmock/gmock.h>

#include "checkpoint_file.h"
#include "support/process.h"
#include "support/vectors.h"

namespace troupe::test {

/// For tests that run the real command in a temporary folder.
class RunTest : public testing::Test {
 protected:
  Finished train(const std::string& env, const std::string& agent, const Arguments& settings) {
    std::filesystem::remove_all(run_);
    return troupe_command(train_arguments(run_, env, agent, settings));
  }
  static Json json_of(const Finished& finished) {
    EXPECT_EQ(finished.status, 0) << finished.err;
    return Json::parse(finished.out);
  }

  Json summary() const { return Json::parse(read_file(run_ + "/summary.json")); }
  std::vector<Json> metrics(const std::string& log = "metrics") const {
    std::vector<Json> lines;
    for (const std::string& line : lines_of(read_file(run_ + "/" + log + ".jsonl")))
      lines.push_back(Json::parse(line));
    return lines;
  }
  Checkpoint checkpoint(const std::string& name = "last") const {
    return read_checkpoint(run_ + "/checkpoints/" + name + ".safetensors");
  }
  bool has(const std::string& file) const { return std::filesystem::exists(run_ + "/" + file); }
  /// Waits until the run has logged more than it had.
  bool makes_progress() const {
    const std::size_t size = read_file(run_ + "/metrics.jsonl").size();
    return eventually([&] { return read_file(run_ + "/metrics.jsonl").size() > size; });
  }

  TemporaryFolder folder_;
  std::string run_ = folder_ / "dernière run";
};

/// Matches a `Finished` with this exit status whose standard error holds this text.
MATCHER_P2(Exits, status, text, "") {
  *result_listener << "the status is " << arg.status << " after: " << arg.err;
  return arg.status == status && arg.err.find(text) != std::string::npos;
}

}  // namespace troupe::test

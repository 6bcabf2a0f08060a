#include "stored_config.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace troupe::test {
namespace {

TEST(StoredConfig, TheReleasesNestedNamesOfFeaturesAreJoined) {
  const Json stored = parse_json(R"({"normalize": {}, "data": {"features": {
      "action": "act", "observation": {"goal": "to", "arm": {"angle": "a"}}}}})");
  const Json joined = with_later_keys(stored)["data"]["features"];
  EXPECT_EQ(joined, parse_json(R"({"action": "act", "observation/goal": "to",
                                   "observation/arm/angle": "a"})"));
}

}  // namespace
}  // namespace troupe::test

#pragma once

#include "support/run_test.h"

namespace troupe::test {

/// For tests of the shipped executable with the libraries of tests/plugins/.
class PluginTest : public RunTest {
 protected:
  static std::string plugin(const std::string& name) {
    return built("test-plugins/lib" + name + ".so");
  }
  static Finished shipped(const Arguments& arguments) {
    return Process(arguments, "", "bin/troupe").wait();
  }
  Arguments with_plugin(const std::string& name, const std::string& env, const std::string& agent,
                        Arguments settings) {
    std::filesystem::remove_all(run_);
    settings.push_back("plugins=" + plugin(name));
    return train_arguments(run_, env, agent, settings);
  }
};

}  // namespace troupe::test

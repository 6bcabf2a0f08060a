#pragma once

#include <functional>
#include <memory>
#include <string>

#include "troupe/agent.h"
#include "troupe/environment.h"
#include "troupe/op.h"

namespace troupe {

/// Registers agents, environments and ops under the names that configs and graphs use. Each method
/// throws `Error` if the name is taken.
class Registry {
 public:
  /// Reads the config's "env.options".
  using EnvMaker = std::function<EnvFactory(const Options&)>;
  using AgentMaker = std::function<std::unique_ptr<Agent>(const AgentSetup&)>;

  virtual ~Registry() = default;

  virtual void add_env(const std::string& id, const std::string& help, EnvMaker make) = 0;
  virtual void add_agent(const std::string& type, const std::string& help, AgentMaker make) = 0;
  virtual void add_op(Op op) = 0;
  /// Throws if the kernel disagrees with the signature of its op.
  virtual void add_kernel(KernelDef kernel) = 0;

  /// Registers an agent type whose constructor takes an `AgentSetup`.
  template <class AgentType>
  void add_agent(const std::string& type, const std::string& help) {
    add_agent(type, help,
              [](const AgentSetup& setup) { return std::make_unique<AgentType>(setup); });
  }
};

}  // namespace troupe

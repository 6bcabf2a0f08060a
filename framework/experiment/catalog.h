#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "op_registry.h"
#include "troupe/registry.h"

namespace troupe {

/// Everything that has been registered. It starts with the built-in ops.
class Catalog final : public Registry {
 public:
  template <class Maker>
  struct Entry {
    std::string help;
    Maker make;
  };

  Catalog();

  using Registry::add_agent;
  void add_env(const std::string& id, const std::string& help, EnvMaker make) override;
  void add_agent(const std::string& type, const std::string& help, AgentMaker make) override;
  void add_op(Op op) override { own_ops().add(std::move(op)); }
  void add_kernel(KernelDef kernel) override { own_ops().add(std::move(kernel)); }

  const std::map<std::string, Entry<EnvMaker>>& envs() const { return envs_; }
  const std::map<std::string, Entry<AgentMaker>>& agents() const { return agents_; }
  std::shared_ptr<const OpRegistry> ops() const { return ops_; }

  std::vector<std::string> plugins;   ///< The files that have been loaded into it.
  std::set<std::string> plugin_envs;  ///< The environment ids that those plug-ins added.

 private:
  /// Copies of a catalog share their ops until one changes them.
  OpRegistry& own_ops();

  std::map<std::string, Entry<EnvMaker>> envs_;
  std::map<std::string, Entry<AgentMaker>> agents_;
  std::shared_ptr<OpRegistry> ops_;
};

}  // namespace troupe

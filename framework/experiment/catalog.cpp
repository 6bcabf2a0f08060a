#include "catalog.h"

#include "bridged_env.h"
#include "builtin_ops.h"
#include "cpu/instruction_set.h"
#include "text.h"

namespace troupe {
namespace {

/// Configs spell names in any letter case, so names must differ in more than that.
template <class Map>
void require_free(const Map& entries, const std::string& name, const std::string& kind) {
  for (const auto& entry : entries) {
    if (same_name(entry.first, name)) {
      throw Error("an " + kind + " named " + entry.first + " is already registered");
    }
  }
}

}  // namespace

Catalog::Catalog() : ops_(std::make_shared<OpRegistry>(builtin_ops())) {
  add_cpu_kernels(*ops_, chosen_instruction_set());
}

OpRegistry& Catalog::own_ops() {
  if (ops_.use_count() > 1) ops_ = std::make_shared<OpRegistry>(*ops_);
  return *ops_;
}

void Catalog::add_env(const std::string& id, const std::string& help, EnvMaker make) {
  if (!python_prefix_of(id).empty() || has_prefix(id, kExternalPrefix)) {
    throw Error("the id " + id + " starts with a prefix that is taken");
  }
  require_free(envs_, id, "environment");
  envs_[id] = {help, std::move(make)};
}

void Catalog::add_agent(const std::string& type, const std::string& help, AgentMaker make) {
  require_free(agents_, type, "agent");
  agents_[type] = {help, std::move(make)};
}

}  // namespace troupe

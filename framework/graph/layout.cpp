#include "layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "device.h"
#include "troupe/error.h"

namespace troupe {

const Variable& Layout::declare(Variable variable) {
  const auto found = std::ranges::find(variables_, variable.name, &Variable::name);
  if (found != variables_.end()) {
    if (found->shape == variable.shape) return *found;
    throw Error(fmt::format("the variable {} has the shape {} but is used as {}", variable.name,
                            to_string(found->shape), to_string(variable.shape)));
  }
  variable.offset = size();
  variable.end = variable.offset + align_up(variable.type().bytes()) / sizeof(float);
  return variables_.emplace_back(std::move(variable));
}

const Slot& Layout::slot(const Variable& variable, const std::string& kind, float initial) {
  const std::string name = variable.name + "/" + kind;
  const auto found = std::ranges::find(slots_, name, &Slot::name);
  if (found != slots_.end()) return *found;
  return slots_.emplace_back(Slot{name, variable.name, kind, initial});
}

const Variable& Layout::at(std::string_view name) const {
  const auto found = std::ranges::find(variables_, name, &Variable::name);
  if (found == variables_.end()) throw Error(fmt::format("there is no variable {}", name));
  return *found;
}

std::vector<const Variable*> Layout::variables_with(std::string_view kind) const {
  std::vector<const Variable*> found;
  for (const Slot& slot : slots_) {
    if (slot.kind == kind) found.push_back(&at(slot.variable));
  }
  std::ranges::sort(found, {}, &Variable::offset);
  return found;
}

std::int64_t Layout::parameters() const {
  std::int64_t count = 0;
  for (const Variable& variable : variables_) {
    if (variable.trainable) count += element_count(variable.shape);
  }
  return count;
}

}  // namespace troupe

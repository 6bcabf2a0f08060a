#include "layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "device.h"
#include "troupe/error.h"

namespace troupe {
namespace {

/// Such as "policy" for "policy/head/bias", and "critic/1" for "critic/1/head/bias".
std::string network_of(const std::string& variable) {
  const std::size_t slash = variable.find('/');
  if (slash == std::string::npos) return "";
  return variable.substr(0, variable.find_first_not_of("0123456789", slash + 1));
}

}  // namespace

const Variable& Layout::declare(Variable variable) {
  const auto found = std::ranges::find(variables_, variable.name, &Variable::name);
  if (found != variables_.end()) {
    if (found->shape == variable.shape) return *found;
    throw Error(fmt::format("the variable {} has the shape {} but is used as {}", variable.name,
                            to_string(found->shape), to_string(variable.shape)));
  }
  if (variable.trainable) {
    const std::string network = network_of(variable.name);
    const std::size_t index = std::ranges::find(networks_, network) - networks_.begin();
    if (index == networks_.size()) networks_.push_back(network);
    variable.lane = index % 2;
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

Variable& Layout::holder_of(std::size_t offset) {
  return *std::ranges::upper_bound(variables_, offset, {}, &Variable::end);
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

std::optional<unsigned> Layout::lane_at(std::size_t offset) const {
  const auto found = std::ranges::upper_bound(variables_, offset, {}, &Variable::end);
  if (found == variables_.end() || !found->trainable) return std::nullopt;
  return found->lane;
}

std::int64_t Layout::parameters() const {
  std::int64_t count = 0;
  for (const Variable& variable : variables_) {
    if (variable.trainable) count += element_count(variable.shape);
  }
  return count;
}

}  // namespace troupe

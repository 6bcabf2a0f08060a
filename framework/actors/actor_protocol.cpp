#include "troupe/actor_protocol.h"

#include <fmt/core.h>

#include "protocol.h"

namespace troupe {
namespace {

Rollout& rollout_in(const Experience& experience) {
  if (auto* rollout = std::get_if<Rollout>(&experience.delivery->payload)) return *rollout;
  throw Error("this agent's actor needs rollouts, so actors.send cannot be gradients");
}

std::vector<double> values_in(const Table& table, std::size_t field, std::int64_t row) {
  if (field >= table.size() || row < 0 || row >= table[field].type.shape[0]) {
    throw Error(fmt::format("the rollout has no field {} in a row {}", field, row));
  }
  const HostTensor& column = table[field];
  const std::int64_t size = column.type.size() / column.type.shape[0];
  return with_type(column.type.dtype, [&]<class T>(T) {
    const auto values = column.as<T>().subspan(row * size, size);
    return std::vector<double>(values.begin(), values.end());
  });
}

}  // namespace

std::int64_t Credit::steps() const { return snapshot->steps; }

std::int64_t Experience::steps() const { return rollout_in(*this).steps; }
std::int64_t Experience::envs() const { return rollout_in(*this).envs; }

std::span<float> Experience::rewards() const {
  return rollout_in(*this).acted[Rollout::kReward].as<float>();
}

std::vector<double> Experience::observation(std::int64_t row, std::size_t field) const {
  return values_in(rollout_in(*this).seen, field, row);
}

std::vector<double> Experience::action(std::int64_t row) const {
  return values_in(rollout_in(*this).acted, Rollout::kAction, row);
}

bool Experience::ended(std::int64_t row) const {
  const Table& acted = rollout_in(*this).acted;
  return values_in(acted, Rollout::kTerminated, row)[0] != 0 ||
         values_in(acted, Rollout::kTruncated, row)[0] != 0;
}

CustomActor::CustomActor(caf::actor_config& config) : caf::event_based_actor(config) {
  set_exception_handler([](std::exception_ptr& exception) {
    return caf::make_error(caf::sec::runtime_error, actors::describe(exception));
  });
}

}  // namespace troupe

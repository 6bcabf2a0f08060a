#include "env_loop.h"

#include <algorithm>
#include "clocks.h"

namespace troupe {

EnvLoop::EnvLoop(const Model& model, std::unique_ptr<Device> device, const EnvGroup& group,
                 ActingMode mode)
    : device_(std::move(device)),
      store_(*device_, model.layout),
      mode_(mode),
      plan_(std::make_unique<ActingPlan>(model, store_, group.count, mode)),
      seen_(make_table(model.seen, group.count)),
      envs_(model.env, group, seen_),
      keys_(group.seed.fork(~static_cast<std::uint64_t>(group.first))) {}  // no environment's label

void EnvLoop::change_plan(const Model& model) {
  const Stopwatch watch(acting_seconds_);
  plan_ = std::make_unique<ActingPlan>(model, store_, seen_[0].type.shape[0], mode_);
  version_ = -1;
}

void EnvLoop::sync(const Snapshot& snapshot) {
  if (snapshot.version == version_) return;
  const Stopwatch watch(acting_seconds_);
  store_.load(snapshot);
  plan_->set_steps(snapshot.steps);
  version_ = snapshot.version;
}

bool EnvLoop::start_episodes() {
  if (!envs_.start_episodes()) return false;
  for (const int env : envs_.started()) plan_->begin_episode(seen_, env);
  return true;
}

template <class Work>
void EnvLoop::time_acting(Work work) {
  constexpr int kTimedEvery = 7;
  const bool timed = steps_ % kTimedEvery == 0;
  const auto start = timed ? Stopwatch::Clock::now() : Stopwatch::Clock::time_point();
  work();
  if (timed) acting_seconds_ += kTimedEvery * Stopwatch::since(start);
}

void EnvLoop::begin_acting() {
  if (std::exchange(is_acting_, true)) return;
  ++steps_;
  time_acting([&] { plan_->begin_acting(seen_, keys_.bits()); });
}

bool EnvLoop::step() {
  if (!envs_.is_waiting()) {
    begin_acting();
    time_acting([&] { plan_->end_acting(seen_); });
    is_acting_ = false;
  }
  return envs_.step(plan_->env_actions());
}

void EnvLoop::save(ByteWriter& writer) {
  writer.write(keys_);
  for (const HostTensor& column : seen_) writer.write(column.bytes);
  envs_.save(writer);
}

bool EnvLoop::load(ByteReader& reader) {
  reader.read(keys_);
  std::vector<std::byte> bytes;
  for (HostTensor& column : seen_) {
    reader.read(bytes);
    if (bytes.size() != column.bytes.size())
      throw Error("the saved observations have another size");
    std::ranges::copy(bytes, column.bytes.begin());  // in place: the environments point here
  }
  return envs_.load(reader);
}

}  // namespace troupe

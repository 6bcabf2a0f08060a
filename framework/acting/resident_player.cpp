#include "resident_player.h"

namespace troupe {

ResidentPlayer::ResidentPlayer(const Model& model, VariableStore& store, ResidentEnvs& envs)
    : ResidentPlayer(model, store, envs,
                     lower_acting(model, envs.rollout().envs, ActingMode::for_learning(model),
                                  packing_for(store.device()))) {}

ResidentPlayer::ResidentPlayer(const Model& model, VariableStore& store, ResidentEnvs& envs,
                               const ActingProgram& program)
    : device_(&store.device()),
      envs_(&envs),
      plan_(store.compile(program.lowered, RecordedBy::caller)),
      schedules_(program.schedules, plan_),
      keys_(envs.rollout().steps),
      keys_on_device_(device_->allocate(std::span(keys_).size_bytes())) {
  // The time to work out a graph's edges grows with the square of its size.
  constexpr std::int64_t kStepsInProgram = 32;
  std::vector<Launch> launches;
  for (std::int64_t step = 0; step < std::ssize(keys_);) {
    add_step(model, program, step, launches);
    if (++step % kStepsInProgram == 0 || step == std::ssize(keys_))
      programs_.push_back(device_->record(std::exchange(launches, {})));
  }
}

void ResidentPlayer::add_step(const Model& model, const ActingProgram& program, std::int64_t step,
                              std::vector<Launch>& launches) {
  const auto feed = [&](const std::string& input, std::byte* from) {
    if (const Port port = plan_.input(input))
      launches.push_back(launch_of_copy(*model.ops, *device_, port.address, from, port.bytes));
  };
  const auto keep = [&](std::size_t output, std::byte* to, std::int64_t at) {
    const Port port = plan_.output(output);
    launches.push_back(
        launch_of_copy(*model.ops, *device_, to + at * port.bytes, port.address, port.bytes));
  };
  feed(Trace::kRandomKey, keys_on_device_.get() + step * sizeof keys_[0]);
  for (std::size_t i = 0; i < model.seen.size(); ++i)
    feed(model.seen[i].name, envs_->seen_at(i, step));
  launches.insert(launches.end(), plan_.launches().begin(), plan_.launches().end());

  // The outputs are the action, that in the environment's units, its log-probability, and memories.
  const DeviceRollout& rollout = envs_->rollout();
  for (std::size_t i = 0; i < program.memories.size(); ++i)
    keep(program.decided.size() + i, envs_->seen_at(model.first_column + 1 + i, step + 1), 0);
  launches.push_back(envs_->launch_of_step(step, plan_.output(1).address));
  keep(0, rollout.acted[Rollout::kAction], step);
  if (model.learns_from_log_probs) keep(2, rollout.acted[Rollout::kLogProb], step);
  for (std::size_t i = 0, count = model.kept_outputs.size(); i < count; ++i)
    keep(program.decided.size() - count + i, rollout.acted[Rollout::kOutputs + i], step);
}

void ResidentPlayer::play(std::int64_t steps) {
  envs_->begin_rollout();
  for (std::uint64_t& key : keys_) key = envs_->keys().bits();
  device_->upload(keys_on_device_.get(), keys_.data(), std::span(keys_).size_bytes());
  schedules_.upload(*device_, steps);
  plan_.set_up();
  for (const std::function<void()>& program : programs_) program();
  envs_->end_rollout();
}

}  // namespace troupe

#include "resident_envs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cpu/thread_team.h"

namespace troupe {
namespace {

using detail::ResidentStep;
using detail::ResidentTally;

/// The host reads about so many episodes of a rollout, the last of each environment, and lists the
/// newest of those.
constexpr std::int64_t kRecords = 4096, kMostListed = 1024;

template <class T>
T* array_at(std::byte* address) {
  return reinterpret_cast<T*>(address);
}

}  // namespace

ResidentEnvs::ResidentEnvs(const Model& model, Device& device, const EnvGroup& group)
    : device_(&device),
      group_(group),
      id_(model.env.id),
      kernels_(model.env.factory.resident),
      seen_(model.seen),
      first_column_(model.first_column),
      is_continuous_(model.env.is_continuous()),
      keys_(group.seed.fork(~static_cast<std::uint64_t>(group.first))),
      tallies_(group.count) {
  lay_out_rollout(model);
  describe_step(model);
  if (device.kind() != "cpu") {
    if (!kernels_->on_gpu) {
      throw DeviceError(fmt::format(
          "{} has no kernel for a GPU; build it with nvcc, or set actors.resident=false", id_));
    }
    if (const char* failure = kernels_->on_gpu({}, nullptr))
      throw DeviceError(fmt::format("the kernel of {} cannot be loaded: {}", id_, failure));
  }
  std::vector<detail::ResidentCounters> counters(group.count);
  for (int env = 0; env < group.count; ++env)
    counters[env].random = group.seed.fork(group.first + env);
  device.upload(common_.counters, counters.data(), std::span(counters).size_bytes());
  const std::function<void()> start = device.record({launch_of(step_into(rollout_.steps))});
  start();
  device.synchronize();
}

std::byte* ResidentEnvs::allocate(std::size_t bytes) {
  return memory_.emplace_back(device_->allocate(bytes)).get();
}

std::byte* ResidentEnvs::carry(std::size_t bytes) {
  return carried_.emplace_back(Carried{allocate(bytes), allocate(bytes), bytes}).now;
}

void ResidentEnvs::lay_out_rollout(const Model& model) {
  const std::int64_t steps = model.traits.rollout_steps, rows = steps * group_.count;
  const EnvSetup& env = model.env;
  rollout_ = {.steps = steps,
              .envs = group_.count,
              .returns = allocate(rows * sizeof(double)),
              .window = (env.time_limit + env.action_repeat - 1) / env.action_repeat};
  if (rollout_.window > 0) rollout_.finals.resize((steps - 1) / rollout_.window + 1);
  for (std::size_t column = 0; column < seen_.size(); ++column) {
    rollout_.seen.push_back(allocate(bytes_of(column) * (column > first_column_ ? 1 : steps)));
    rollout_.last.push_back(carry(bytes_of(column)));
    for (DeviceRollout::Addresses& finals : rollout_.finals)
      finals.push_back(allocate(bytes_of(column)));
  }
  for (const Column& column : model.acted())
    rollout_.acted.push_back(allocate(column.rows(rows).bytes()));
}

void ResidentEnvs::describe_step(const Model& model) {
  const EnvSetup& env = model.env;
  const auto whole = [](auto number) { return static_cast<int>(number); };
  const std::size_t envs = group_.count;
  common_ = {.envs = group_.count,
             .width = whole(env.fields[0].space.type().size()),
             .frames = whole(env.frame_stack),
             .action_size = whole(env.action_type().size()),
             .mask_size = whole(env.mask_size),
             .metrics = whole(env.spec().metrics.size()),
             .records = whole(
                 std::min(rollout_.steps, std::max<std::int64_t>(kRecords / group_.count, 2))),
             .memories = whole(seen_.size() - first_column_ - 1),
             .time_limit = env.time_limit,
             .action_repeat = env.action_repeat,
             .reward_clip = env.reward_clip,
             .discounting = model.discounting(),
             .states = carry(envs * kernels_->state_bytes),
             .counters = array_at<detail::ResidentCounters>(carry(envs * sizeof *common_.counters)),
             .tallies = array_at<ResidentTally>(allocate(envs * sizeof(ResidentTally)))};
  for (int memory = 0; memory < common_.memories; ++memory)
    common_.memory_widths[memory] = whole(seen_[first_column_ + 1 + memory].row.size());
  records_.resize(envs * common_.records * (ResidentTally::kMetrics + common_.metrics));
  common_.episodes = array_at<double>(allocate(std::span(records_).size_bytes()));
  if (common_.frames > 1)
    common_.frame = array_at<float>(allocate(envs * common_.width * sizeof(float)));

  const std::vector<std::int32_t> counts(env.action_counts.begin(), env.action_counts.end());
  std::byte* const place = allocate(std::span(counts).size_bytes());
  device_->upload(place, counts.data(), std::span(counts).size_bytes());
  device_->synchronize();
  common_.choice_counts = array_at<std::int32_t>(place);
}

std::byte* ResidentEnvs::seen_at(std::size_t column, std::int64_t step) const {
  if (column > first_column_ || step == rollout_.steps) return rollout_.last[column];
  return rollout_.seen[column] + step * bytes_of(column);
}

ResidentStep::Seen ResidentEnvs::seen_in(const DeviceRollout::Addresses& columns) const {
  ResidentStep::Seen seen{array_at<float>(columns[0]),
                          array_at<std::uint8_t>(columns[first_column_ - 1])};
  for (int memory = 0; memory < common_.memories; ++memory)
    seen.memories[memory] = array_at<float>(columns[first_column_ + 1 + memory]);
  return seen;
}

/// A step that writes what the agent sees before the step `next`.
ResidentStep ResidentEnvs::step_into(std::int64_t next) const {
  DeviceRollout::Addresses columns;
  for (std::size_t column = 0; column < seen_.size(); ++column)
    columns.push_back(seen_at(column, next));
  ResidentStep step = common_;
  step.next = seen_in(columns);
  step.first = array_at<float>(columns[first_column_]);
  if (step.frames == 1) step.frame = step.next.observation;
  return step;
}

Launch ResidentEnvs::launch_of_step(std::int64_t number, void* actions) {
  ResidentStep step = step_into(number + 1);
  const std::int64_t row = number * group_.count;
  step.step = static_cast<int>(number);
  is_continuous_ ? void(step.values = static_cast<float*>(actions))
                 : void(step.choices = static_cast<std::int32_t*>(actions));
  step.observation_before = array_at<float>(seen_at(0, number));
  if (rollout_.window > 0) step.final = seen_in(rollout_.finals[number / rollout_.window]);
  step.rewards = array_at<float>(rollout_.acted[Rollout::kReward]) + row;
  step.terminated = array_at<float>(rollout_.acted[Rollout::kTerminated]) + row;
  step.truncated = array_at<float>(rollout_.acted[Rollout::kTruncated]) + row;
  step.returns = array_at<double>(rollout_.returns) + row;

  // Of all that it touches, these are what the other launches of a rollout may touch too.
  Launch launch = launch_of(step);
  launch.reads = {AddressRange::of(actions, sizeof(float) * step.action_size * step.envs),
                  AddressRange::of(step.observation_before, bytes_of(0))};
  launch.writes = {AddressRange::of(step.counters, sizeof *step.counters)};
  for (std::size_t column = 0; column < seen_.size(); ++column)
    launch.writes.push_back(AddressRange::of(seen_at(column, number + 1), bytes_of(column)));
  return launch;
}

Launch ResidentEnvs::launch_of(const ResidentStep& step) {
  const auto on_gpu = [this, step](const Operands& operands) {
    if (const char* failure = kernels_->on_gpu(step, operands.stream))
      throw DeviceError(fmt::format("the kernel of {} cannot start: {}", id_, failure));
  };
  const auto on_cpu = [this, step](const Operands& /*operands*/) {
    constexpr int kLeastInPart = 256;
    const int parts = std::clamp(step.envs / kLeastInPart, 1, SharedWork::kMostParts);
    const auto run = [&](int part, int /*thread*/) {
      try {
        kernels_->on_cpu(step, step.envs * part / parts, step.envs * (part + 1) / parts);
      } catch (const std::exception& error) {
        const std::lock_guard lock(mutex_);
        if (!thrown_) thrown_ = error.what();
      }
    };
    ThreadTeam::share({parts, run});
  };
  return {device_->kind() == "cpu" ? Kernel{on_cpu} : Kernel{on_gpu}};
}

void ResidentEnvs::begin_rollout() {
  keys_before_ = keys_;
  for (const Carried& each : carried_) device_->copy(each.before, each.now, each.bytes);
  for (std::size_t column = 0; column < seen_.size(); ++column)
    device_->copy(rollout_.seen[column], rollout_.last[column], bytes_of(column));
}

/// In pieces, since the host would wait for a larger download at once.
void ResidentEnvs::end_rollout() {
  constexpr std::size_t kPiece = 1 << 20;
  const auto download = [&](std::span<std::byte> to, const void* from) {
    for (std::size_t at = 0; at < to.size(); at += kPiece)
      device_->download(&to[at], static_cast<const std::byte*>(from) + at,
                        std::min(kPiece, to.size() - at));
  };
  download(std::as_writable_bytes(std::span(tallies_)), common_.tallies);
  download(std::as_writable_bytes(std::span(records_)), common_.episodes);
}

void ResidentEnvs::require_no_fault() {
  using Fault = ResidentTally::Fault;
  if (thrown_) throw Error(fmt::format("an environment ({}) failed: {}", id_, *thrown_));
  constexpr std::array kFaults{"",
                               "",
                               "the reward is not finite",
                               "observation is not finite",
                               "action_mask allows no action",
                               "a metric is not finite"};
  for (int env = 0; env < group_.count; ++env) {
    const Fault fault = tallies_[env].fault;
    if (fault == Fault::action)
      throw Divergence("the policy gave an action that is not finite; training has diverged");
    if (fault == Fault::none) continue;
    throw Error(fmt::format("environment {} ({}): {}; actors.resident=false says where",
                            group_.first + env, id_, kFaults.at(static_cast<std::size_t>(fault))));
  }
}

void ResidentEnvs::report(ActorReport& report) {
  device_->synchronize();
  require_no_fault();
  const std::size_t size = ResidentTally::kMetrics + common_.metrics;
  std::vector<const double*> records;
  report.unlisted = {};
  for (std::size_t env = 0; env < tallies_.size(); ++env) {
    report.unlisted.total += tallies_[env].total_return;
    report.unlisted.episodes += tallies_[env].episodes;
    for (int i = 0; i < std::min(tallies_[env].episodes, common_.records); ++i)
      records.push_back(&records_[(env * common_.records + i) * size]);
  }
  const auto listed = std::min<std::int64_t>(std::ssize(records), kMostListed);
  const auto order = [](const double* record) {
    return std::pair(record[ResidentTally::kStep], record);
  };
  std::ranges::nth_element(records, records.end() - listed, {}, order);
  std::ranges::sort(records.end() - listed, records.end(), {}, order);
  report.episodes.clear();
  for (const double* record : std::span(records).last(listed)) {
    report.episodes.push_back(
        {static_cast<int>((record - records_.data()) / size / common_.records),
         record[ResidentTally::kReturn],
         static_cast<std::int64_t>(record[ResidentTally::kLength]),
         {record + ResidentTally::kMetrics, record + size}});
    report.unlisted.total -= record[ResidentTally::kReturn];
    --report.unlisted.episodes;
  }
}

void ResidentEnvs::save(ByteWriter& writer, bool after_rollout) {
  std::vector<std::vector<std::byte>> parts;
  parts.reserve(carried_.size());
  for (const Carried& each : carried_)
    device_->download(parts.emplace_back(each.bytes).data(), after_rollout ? each.now : each.before,
                      each.bytes);
  device_->synchronize();
  writer.write(after_rollout ? keys_ : keys_before_);
  for (const std::vector<std::byte>& part : parts) writer.write(part);
}

bool ResidentEnvs::load(ByteReader& reader) {
  Random keys;
  reader.read(keys);
  std::vector<std::vector<std::byte>> parts(carried_.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    reader.read(parts[i]);
    if (parts[i].size() != carried_[i].bytes) return false;
  }
  keys_ = keys;
  for (std::size_t i = 0; i < parts.size(); ++i)
    device_->upload(carried_[i].now, parts[i].data(), parts[i].size());
  device_->synchronize();
  return true;
}

}  // namespace troupe

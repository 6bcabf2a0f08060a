#include "several_learners.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "config_changes.h"
#include "text.h"

namespace troupe {
namespace {

using Bytes = LearnerGroup::Bytes;

constexpr std::size_t kReplayChunkBytes = 16 << 20;

/// The other learners give nothing.
Bytes from_rank_zero(LearnerGroup& group, std::span<const std::byte> bytes = {}) {
  auto all = group.share(bytes);
  if (!all) throw Outvoted(group.others_parting());
  return std::move(all->front());
}

std::string text_from_rank_zero(LearnerGroup& group, const std::string& text = "") {
  const Bytes bytes = from_rank_zero(group, std::as_bytes(std::span(text)));
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void write_tensors(ByteWriter& writer, const NamedTensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    writer.write(std::vector(name.begin(), name.end()));
    writer.write(tensor.type.dtype);
    writer.write(tensor.type.shape);
    writer.write(tensor.bytes);
  }
}

NamedTensors read_tensors(ByteReader& reader) {
  NamedTensors tensors;
  for (std::vector<char> name; !reader.at_end();) {
    reader.read(name);
    HostTensor& tensor = tensors[{name.begin(), name.end()}];
    reader.read(tensor.type.dtype);
    reader.read(tensor.type.shape);
    reader.read(tensor.bytes);
  }
  return tensors;
}

void send_records(LearnerGroup& group, const RecordLog& log) {
  for (std::int64_t number = log.begin(); number < log.end();) {
    Bytes chunk;
    for (; number < log.end() && chunk.size() < kReplayChunkBytes; ++number)
      chunk.insert(chunk.end(), log[number], log[number] + log.record_bytes());
    from_rank_zero(group, chunk);
  }
}

void receive_records(LearnerGroup& group, std::span<const std::byte> state, ReplayBuffer& replay) {
  const auto [begin, end] = ReplayBuffer::records_of(state);
  replay.restore(state, begin);
  const std::size_t size = replay.log().record_bytes();
  while (replay.log().end() < end) {
    const Bytes chunk = from_rank_zero(group);
    for (std::size_t at = 0; at < chunk.size(); at += size)
      replay.restore_record(std::span(chunk).subspan(at, size));
  }
}

/// A launcher may show each rank one GPU, or all of its machine's.
std::string own_device(const std::string& of_rank_zero, int neighbours) {
  if (of_rank_zero == "cpu" || find_gpus().usable.empty()) return of_rank_zero;
  const std::vector<DeviceInfo>& gpus = find_gpus().usable;
  const std::size_t first = std::ranges::find(gpus, of_rank_zero, &DeviceInfo::name) - gpus.begin();
  return gpus[(first + neighbours) % gpus.size()].name;
}

}  // namespace

void require_same_config(const Experiment& experiment) {
  const Json first = parse_json(text_from_rank_zero(*experiment.group, experiment.resolved));
  std::vector<std::string> keys = differences(first, parse_json(experiment.resolved));
  std::erase_if(keys, [&](const std::string& key) {
    return experiment.change_rules.has(key, change::kFollowsMachine | change::kOnlyLocation);
  });
  if (!keys.empty()) {
    throw ConfigError(
        fmt::format("the learners differ in {}; if a default follows the machine, give it a value",
                    join(keys)));
  }
  from_rank_zero(*experiment.group);  // so that no folder is made for a run that cannot start
}

std::unique_ptr<Device> open_for_learner(const Experiment& experiment, const std::string& device) {
  if (experiment.group && experiment.group->rank() == 0)
    text_from_rank_zero(*experiment.group, device);
  std::unique_ptr<Device> opened = open_device(device, experiment.cuda);
  if (!experiment.group) return opened;
  from_rank_zero(*experiment.group);  // so that all have come this far
  opened->join(experiment.group);
  return opened;
}

void lead_learners(Session& session) {
  Bytes bytes;
  ByteWriter writer(bytes);
  writer.write(session.seconds_before);
  write_tensors(writer, session.learner->checkpoint());
  from_rank_zero(*session.experiment->group, bytes);
  if (const auto log = session.learner->updater().replay_log())
    send_records(*session.experiment->group, *log);
}

Session follow_rank_zero(const Experiment& experiment, int neighbours, const Notice& notice) {
  LearnerGroup& group = *experiment.group;
  const auto own = std::make_shared<Experiment>(experiment);
  own->device = own_device(text_from_rank_zero(group), neighbours);
  own->actors.device = own_device(own->actors.device, neighbours);
  own->every = {};
  own->evaluation.every_steps = 0;
  Session session = Session::prepare(own, [](const std::string&) {});
  std::unique_ptr<Device> device = open_for_learner(*own, session.device);

  const Bytes bytes = from_rank_zero(group);
  ByteReader reader(bytes);
  reader.read(session.seconds_before);
  const NamedTensors tensors = read_tensors(reader);
  session.learner =
      std::make_unique<Learner>(own, std::move(device), LearnerStart{.resume = &tensors});
  const auto load = [&](std::span<const std::byte> state, ReplayBuffer& replay) {
    receive_records(group, state, replay);
    return std::optional<std::string>();
  };
  session.learner->updater().restore(tensors, {.load = load, .notice = notice});
  return session;
}

}  // namespace troupe

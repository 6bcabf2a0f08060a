// Python sends a dataset's episodes one at a time, and then an empty message. An episode of T steps
// is T as an i64, a u8 that says whether it terminated, T f32 rewards, T actions, and then T + 1
// rows of each leaf of the observation and of the mask.
#include "data_section.h"

#include <fmt/core.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <mutex>

#include "config_file.h"
#include "env_subprocesses.h"
#include "gymnasium_env.h"
#include "special_options.h"

namespace troupe {
namespace {

/// `env` stacks no frames.
std::string encode_episode(const EnvSetup& env, std::span<const std::byte> body) {
  std::int64_t steps = 0;
  std::uint8_t terminated = 0;
  ByteReader reader(body);
  reader.read(steps);
  reader.read(terminated);
  const Columns columns = observed_columns(env);
  const std::size_t action_bytes = env.action_type().bytes(),
                    rewards = sizeof steps + sizeof terminated;
  const std::size_t actions = rewards + steps * sizeof(float),
                    leaves = actions + steps * action_bytes;
  if (body.size() != leaves + (steps + 1) * row_bytes(columns))
    throw Error("an episode has the wrong size");

  std::string records;
  Table seen = make_table(columns, 1);
  HostTensor action(env.action_type());
  for (std::int64_t step = 0; step <= steps; ++step) {
    for (std::size_t start = leaves; HostTensor & leaf : seen) {
      std::memcpy(leaf.bytes.data(), &body[start + step * leaf.bytes.size()], leaf.bytes.size());
      start += (steps + 1) * leaf.bytes.size();
    }
    RecordedStep record{
        seen,      step < steps ? &action : nullptr, 0,
        step == 0, terminated != 0 && step == steps, terminated != 0 && step + 1 == steps};
    if (step < steps) {
      std::memcpy(&record.reward, &body[rewards + step * sizeof(float)], sizeof(float));
      std::memcpy(action.bytes.data(), &body[actions + step * action_bytes], action_bytes);
    }
    append_record(records, encode_step(env, record));
  }
  return records;
}

class MinariFile {
 public:
  MinariFile(std::string dataset, EnvSetup env)
      : dataset_(std::move(dataset)), env_(std::move(env)) {
    env_.frame_stack = 1;
    for (Field& field : env_.fields) field.stacked = field.space.type();
  }

  std::string path() {
    const std::lock_guard lock(mutex_);
    try {
      if (!file_) file_ = convert();
    } catch (const Error& error) {
      throw ConfigError(
          fmt::format("data.minari is {}, which cannot be read: {}", dataset_, error.what()));
    }
    return fmt::format("/proc/self/fd/{}", fileno(file_.get()));
  }

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  using File = std::unique_ptr<std::FILE, Closer>;

  File convert() const {
    HelperProcess python(
        {python_command(), {{"dataset", dataset_}, {"action_masks", env_.mask_size > 0}}});
    const EnvSpec& theirs = python.spec();
    if (to_string(theirs.observation) != to_string(env_.spec().observation) ||
        to_string(theirs.action) != to_string(env_.spec().action)) {
      throw Error(fmt::format("it has the observations {} and the actions {}, but {} has {}",
                              to_string(theirs.observation), to_string(theirs.action), env_.id,
                              env_.describe_spaces()));
    }
    File file(std::tmpfile());
    for (auto episode = python.receive(); !episode.empty(); episode = python.receive()) {
      const std::string records = encode_episode(env_, episode);
      if (!file || std::fwrite(records.data(), 1, records.size(), file.get()) != records.size() ||
          std::fflush(file.get()) != 0)
        throw Error(fmt::format("its copy in /tmp cannot be written: {}", std::strerror(errno)));
    }
    if (!file || std::ftell(file.get()) == 0) throw Error("it has no episodes");
    return file;
  }

  std::string dataset_;
  EnvSetup env_;
  std::mutex mutex_;
  File file_;
};

}  // namespace

DataSettings read_data(const Options& options, const EnvSetup& env, std::int64_t threads,
                       bool with_rewards) {
  DataSettings data = DataSettings::read(options, env, threads, with_rewards);
  std::string dataset =
      options.text("minari", "", "the id or the folder of a Minari dataset on this machine");
  if (dataset.empty()) return data;
  if (std::ranges::any_of(data.features,
                          [](const auto& name) { return name.first != name.second; }))
    options.refuse("features", "cannot go with data.minari");
  // A folder is stored in full, so that a resume finds it from anywhere.
  if (std::error_code none; std::filesystem::is_directory(path_from({}, dataset), none)) {
    dataset = std::filesystem::absolute(path_from({}, dataset));
    record_as(options, "minari", dataset);
  }
  data.converted = [file = std::make_shared<MinariFile>(dataset, env)] { return file->path(); };
  return data;
}

}  // namespace troupe

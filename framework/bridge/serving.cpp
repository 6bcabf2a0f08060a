#include "serving.h"

#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "batch_memory.h"
#include "channel.h"
#include "env_process.h"

namespace troupe {
namespace {

class ServedBatch {
 public:
  ServedBatch(const EnvFactory& factory, int count)
      : format_({factory.spec, count}, true),
        shared_(Descriptor(EnvProcess::kMemory), format_.shared_bytes()),
        results_(format_.results_bytes()),
        metrics_(factory.spec.metrics.size()),
        memory_(factory.spec, count),
        batch_(factory.make(count)) {}

  [[noreturn]] void serve(Channel& channel, bool draws) {
    for (;;) {
      format_.read_commands(channel.await(format_.commands_bytes()), memory_.commands);
      obey(wire::Command::reset, &EnvBatch::reset);
      obey(wire::Command::step, &EnvBatch::send);
      if (draws) channel.send({wire::Kind::picture, wire::picture_body(batch_->render(0))});
      channel.send({wire::Kind::results, results_});
    }
  }

  int culprit() const { return memory_.culprit; }

 private:
  void obey(wire::Command command, void (EnvBatch::*start)(BatchStep&)) {
    const wire::Format::Commands& commands = memory_.commands;
    memory_.at_work.clear();
    for (int env = 0; env < std::ssize(commands.commands); ++env) {
      if (commands.commands[env] != command) continue;
      memory_.at_work.push_back(env);
      memory_.outcome(env) = {};
      if (command == wire::Command::reset) memory_.random(env) = Random(commands.seeds[env]);
    }
    if (memory_.at_work.empty()) return;
    (*batch_.*start)(memory_);
    while (!batch_->receive(memory_)) memory_.waker.wait();
    for (const int env : memory_.at_work) {
      const Observation seen = memory_.observation(env);
      // After every step, since only Troupe knows when the time limit ends an episode.
      if (command == wire::Command::step && !metrics_.empty()) batch_->metrics(env, metrics_);
      format_.write_result(env, memory_.outcome(env), metrics_, seen, results_, shared_.bytes());
    }
    memory_.culprit = -1;
  }

  wire::Format format_;
  SharedMemory shared_;
  std::vector<std::byte> results_;
  std::vector<double> metrics_;
  BatchMemory memory_;
  std::unique_ptr<EnvBatch> batch_;
};

}  // namespace

bool serve_environments(const std::function<EnvFactory(const Json& setup)>& make) {
  // A child of an environment's must not keep the socket open after this process has died.
  if (fcntl(EnvProcess::kSocket, F_SETFD, FD_CLOEXEC) < 0) {
    throw ConfigError("only Troupe itself starts environment processes");
  }
  Channel channel(EnvProcess::kSocket);
  wire::Failure failure;
  std::optional<EnvFactory> factory;  // an environment may refer to what its factory holds
  std::optional<ServedBatch> batch;
  try {
    const Json setup = parse_json(channel.await(wire::kMaxTextBytes).text());
    factory = make(setup);
    const int count = setup.at("envs").get<int>();
    batch.emplace(*factory, count);
    const std::string hello = wire::Hello{factory->spec, count}.text();
    channel.send({wire::Kind::hello, std::as_bytes(std::span(hello))});
    batch->serve(channel, setup.value("draws", false));
  } catch (const ChannelClosed&) {
    return true;
  } catch (const std::exception& error) {
    failure.text = error.what();
  } catch (...) {
    failure.text = "it threw something that is not a std::exception";
  }
  if (batch) failure.env = batch->culprit();
  channel.send({wire::Kind::failure, failure.body()});
  return false;
}

}  // namespace troupe

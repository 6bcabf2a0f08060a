#include "env_subprocesses.h"

#include <fmt/core.h>

#include "env_process.h"
#include "env_runner.h"
#include "joint_spec.h"
#include "remote_batch.h"
#include "waker.h"

namespace troupe {
namespace {

class ProcessPeer final : public Peer {
 public:
  /// Any hello will do if none is `expected`.
  ProcessPeer(EnvProcessRecipe recipe, std::optional<wire::Hello> expected,
              std::size_t shared_bytes)
      : expected_(std::move(expected)),
        draws_(recipe.setup.value("draws", false)),
        start_seconds_(recipe.timeout_seconds == 0 ? 0 : recipe.timeout_seconds + 120),
        timeout_(start_seconds_),
        memory_(shared_bytes),
        process_(recipe.command, memory_.descriptor()),
        channel_(process_.take_socket()) {
    recipe.setup["envs"] = expected_ ? expected_->envs : 1;
    recipe.setup["shared_bytes"] = shared_bytes;
    const std::string text = json_text(recipe.setup);
    channel_.send({wire::Kind::setup, std::as_bytes(std::span(text))});
  }

  Channel* channel(const Wake& wake) override {
    if (hello) return &channel_;
    try {
      const auto message = channel_.receive(wire::kMaxTextBytes, timeout_, wake);
      if (!message) return nullptr;
      if (message->kind == wire::Kind::refusal)
        throw LastingFault(wire::Failure::read(*message).text);
      if (message->kind == wire::Kind::failure) throw Error(wire::Failure::read(*message).text);
      if (message->kind == wire::Kind::report) {
        report = parse_json(message->text());
        return channel(wake);
      }
      hello = wire::Hello::read(*message);
    } catch (const ChannelClosed&) {
      throw Error(fmt::format("{} {} before it was ready", name(), how_it_left()));
    } catch (const ChannelTimeout&) {
      process_.abort();
      throw Error(
          fmt::format("{} was not ready after {} s, which is env.step_timeout_seconds + 120",
                      name(), start_seconds_));
    }
    if (expected_) hello->require_like(*expected_);
    return &channel_;
  }

  std::span<const std::byte> shared_memory() const override { return memory_.bytes(); }
  bool draws() const override { return draws_; }
  std::string name() const override { return "the environment process"; }
  std::string how_it_left() override { return process_.how_it_ended(); }
  void dismiss(const std::string& /*reason*/) override { process_.abort(); }
  void keep_thread() { channel_.keep_thread(); }

  std::optional<wire::Hello> hello;
  Json report;

 private:
  std::optional<wire::Hello> expected_;
  bool draws_;
  double start_seconds_;
  Timeout timeout_;
  SharedMemory memory_;
  EnvProcess process_;
  Channel channel_;  ///< Last, so that it closes first, which tells the process to end.
};

}  // namespace

EnvProcessReport ask_process_for_spec(EnvProcessRecipe recipe) {
  Waker waker(nullptr);
  ProcessPeer peer(std::move(recipe), std::nullopt, 0);
  while (peer.channel(waker.wake()) == nullptr) waker.wait();
  const Json& report = peer.report;
  return {peer.hello.value().spec,  report.at("modules"),   report.at("actions"),
          report.at("vector_size"), report.at("is_vector"), report.at("may_pause"),
          report.at("judges_goals")};
}

struct HelperProcess::Parts {
  explicit Parts(EnvProcessRecipe recipe)
      : seconds(recipe.timeout_seconds), peer(std::move(recipe), std::nullopt, 0) {
    while ((channel = peer.channel(waker.wake())) == nullptr) waker.wait();
  }

  double seconds;
  Waker waker{nullptr};
  ProcessPeer peer;
  Channel* channel;
};

HelperProcess::HelperProcess(EnvProcessRecipe recipe)
    : parts_(std::make_unique<Parts>(std::move(recipe))) {}
HelperProcess::~HelperProcess() = default;

const EnvSpec& HelperProcess::spec() const { return parts_->peer.hello.value().spec; }
void HelperProcess::send(const wire::Message& message) { parts_->channel->send(message); }

std::span<const std::byte> HelperProcess::receive() {
  auto& [seconds, waker, peer, channel] = *parts_;
  try {
    for (Timeout timeout(seconds);; waker.wait()) {
      const auto message = channel->receive(std::size_t{1} << 31, timeout, waker.wake());
      if (message && message->kind != wire::Kind::results)
        throw Error(wire::Failure::read(*message).text);
      if (message) return message->body;
    }
  } catch (const ChannelClosed&) {
    throw Error(peer.name() + " " + peer.how_it_left());
  } catch (const ChannelTimeout&) {
    peer.dismiss("");
    throw Error(
        fmt::format("{} has not answered for {} s; env.step_timeout_seconds sets that limit",
                    peer.name(), seconds));
  }
}

void play_in_subprocesses(EnvSetup& env, EnvProcessRecipe recipe) {
  recipe.timeout_seconds = env.step_timeout_seconds;
  env.in_process = false;
  env.start_process = [recipe = std::move(recipe),
                       spec = whole_spec(env.spec())](const ProcessBatch& batch) {
    EnvProcessRecipe own = recipe;
    own.setup["first_index"] = batch.first_index;
    own.setup["seed"] = batch.seed;
    const wire::Hello hello{spec, batch.count};
    const wire::Format format(hello, true);
    auto peer = std::make_unique<ProcessPeer>(std::move(own), hello, format.shared_bytes());
    if (batch.keeps_thread) peer->keep_thread();
    return remote_batch(std::move(peer), hello, format, recipe.timeout_seconds);
  };
}

}  // namespace troupe

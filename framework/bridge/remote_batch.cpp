#include "remote_batch.h"

#include <fmt/core.h>

#include <algorithm>

#include "env_runner.h"

namespace troupe {
namespace {

class RemoteBatch final : public EnvBatch {
 public:
  RemoteBatch(std::unique_ptr<Peer> peer, const wire::Hello& hello, const wire::Format& format,
              double timeout_seconds)
      : peer_(std::move(peer)),
        envs_(hello.envs),
        format_(format),
        timeout_seconds_(timeout_seconds),
        commands_(format.commands_bytes()),
        metrics_(hello.envs * hello.spec.metrics.size()) {}

  void reset(BatchStep& step) override { prepare(wire::Command::reset, step); }
  void send(BatchStep& step) override { prepare(wire::Command::step, step); }

  bool receive(BatchStep& step) override {
    Channel* channel = peer_->channel(step.wake());
    if (channel == nullptr) return false;
    if (!timeout_) {
      channel->send({wire::Kind::commands, commands_});
      timeout_.emplace(timeout_seconds_);
    }
    wire::Failure failure;
    bool is_lasting = false;
    try {
      const std::optional<wire::Message> message = next_answer(*channel, step.wake());
      if (!message) return false;
      is_lasting = message->kind == wire::Kind::refusal;
      if (message->kind != wire::Kind::failure && !is_lasting) {
        format_.read_results(*message, peer_->shared_memory(), step, metrics_);
        return true;
      }
      failure = wire::Failure::read(*message);
    } catch (const ChannelClosed&) {
      throw Error(peer_->name() + " " + peer_->how_it_left());
    } catch (const ChannelTimeout&) {
      dismiss(fmt::format("has not answered for {} s; env.step_timeout_seconds sets that limit",
                          timeout_seconds_));
    } catch (const Error& error) {
      dismiss(fmt::format("broke the protocol: {}", error.what()));
    }
    if (failure.env >= 0 && failure.env < envs_) step.observation(failure.env);  // takes the blame
    if (is_lasting) throw LastingFault(failure.text);
    throw Error(failure.text);
  }

  void metrics(int env, std::span<double> values) const override {
    std::ranges::copy(std::span(metrics_).subspan(env * values.size(), values.size()),
                      values.begin());
  }

  Picture render(int /*env*/) const override { return picture_; }

 private:
  std::optional<wire::Message> next_answer(Channel& channel, const Wake& wake) {
    const std::size_t limit = std::max(
        format_.results_bytes(), peer_->draws() ? wire::kMaxPictureBytes : wire::kMaxTextBytes);
    for (;;) {
      const auto message = channel.receive(limit, timeout_.value(), wake);
      if (!message || message->kind != wire::Kind::picture || !peer_->draws()) return message;
      picture_ = wire::read_picture(*message);
    }
  }

  void prepare(wire::Command command, BatchStep& step) {
    format_.write_commands(command, step, commands_);
    timeout_.reset();
  }

  [[noreturn]] void dismiss(const std::string& fault) {
    const std::string reason = peer_->name() + " " + fault;
    peer_->dismiss(reason);
    throw Error(reason);
  }

  std::unique_ptr<Peer> peer_;
  int envs_;
  wire::Format format_;
  double timeout_seconds_;
  std::vector<std::byte> commands_;
  std::optional<Timeout> timeout_;  ///< Set once the commands are sent.
  std::vector<double> metrics_;
  Picture picture_;
};

}  // namespace

std::unique_ptr<EnvBatch> remote_batch(std::unique_ptr<Peer> peer, const wire::Hello& hello,
                                       const wire::Format& format, double timeout_seconds) {
  return std::make_unique<RemoteBatch>(std::move(peer), hello, format, timeout_seconds);
}

}  // namespace troupe

// Makes one call of the library for the Python package, in a process of its own. So no crash, stuck
// thread or leak can reach the interpreter, and NVIDIA's libraries cannot clash with PyTorch's.
//
// Standard input is a socket. The request comes as a line of JSON, and each event goes back as a
// line [kind, content]; the last is the outcome. Python acknowledges a line of a log with one byte.
// It shuts down its side to stop the call, which its own death does too.
#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <iostream>

#include "requests.h"
#include "troupe/run.h"

namespace troupe::python {
namespace {

constexpr int kSocket = 0;

std::atomic<bool> signalled{false};

bool should_stop() {
  pollfd socket{kSocket, POLLRDHUP};
  return signalled || poll(&socket, 1, 0) > 0;
}

void send_event(const Json& event) {
  const std::string line = text_of(event) + "\n";
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = send(kSocket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0) return;
    rest.remove_prefix(sent);
  }
}

void send_notice(const std::string& text) { send_event({"notice", text}); }

/// Waits for Python's callback, so that training cannot get far ahead of one that may stop it.
std::function<void(const std::string&)> line_sender(const Json& request, const char* kind) {
  if (!request.value(kind, false)) return {};
  return [kind](const std::string& line) {
    if (should_stop()) return;
    send_event({kind, Json::parse(line)});
    char acknowledgement = 0;
    recv(kSocket, &acknowledgement, 1, 0);
  };
}

Json run_training(const Json& request, RunResult (*start)(const RunRequest&)) {
  RunRequest run{.on_notice = send_notice,
                 .should_stop = should_stop,
                 .on_metrics = line_sender(request, "on_metrics"),
                 .on_evaluation = line_sender(request, "on_evaluation")};
  take(request, "config", run.config);
  take(request, "settings", run.settings);
  take(request, "run", run.out);
  take(request, "resume_if_exists", run.resume_if_exists);
  take(request, "from", run.from);
  take(request, "weights", run.weights);
  take(request, "allow", run.allow);
  run.on_progress = [](const RunProgress& now) {
    const auto or_null = [](std::optional<double> x) { return x ? Json(*x) : Json(); };
    send_event({"progress",
                {{"steps", now.steps},
                 {"seconds", now.seconds},
                 {"mean_return", or_null(now.mean_return)},
                 {"share_done", or_null(now.share_done)}}});
  };
  // These are the signals on which the command saves. Ctrl-C is for Python to decide on.
  for (const int number : {SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGHUP}) {
    if (std::signal(number, SIG_IGN) != SIG_IGN) std::signal(number, [](int) { signalled = true; });
  }
  const RunResult result = start(run);
  return {{"folder", result.folder}, {"stop_reason", result.stop_reason}};
}

Json run_evaluation(const StoredRun& run, const Json& request) {
  using Clock = std::chrono::steady_clock;
  EvaluationRequest evaluation;
  take_weights(request, evaluation);
  take(request, "opponent", evaluation.opponent);
  take(request, "episodes", evaluation.episodes);
  take(request, "seed", evaluation.seed);
  take(request, "sample", evaluation.sample);
  evaluation.on_notice = send_notice;
  evaluation.on_progress = [due = Clock::now()](std::int64_t) mutable {
    if (Clock::now() < due) return;
    due = Clock::now() + std::chrono::milliseconds(100);
    if (should_stop()) throw Error("the evaluation was stopped");
  };
  return Json::parse(run.evaluate(evaluation));
}

Json run_export(const StoredRun& run, const Json& request) {
  WeightsRequest weights{.on_notice = send_notice};
  take_weights(request, weights);
  if (!request.at("onnx").is_null())
    run.export_onnx(request["onnx"], weights, request.at("sample"));
  if (!request.at("policy").is_null()) run.export_policy(request["policy"], weights);
  return {};
}

Json answer(const Json& request) {
  const std::string call = request.at("call");
  if (call == "train" || call == "resume")
    return run_training(request, call == "train" ? train : resume);
  const StoredRun run(request.at("run"));
  if (call == "evaluate") return run_evaluation(run, request);
  if (call == "export") return run_export(run, request);
  if (call == "plot") return run.plot(request.at("metric"));
  if (call == "config" || call == "summary")
    return Json::parse(call == "config" ? run.config() : run.summary());
  Json lines = Json::array();
  for (const std::string& line : call == "metrics" ? run.metrics() : run.evaluations())
    lines.push_back(Json::parse(line));
  return lines;
}

}  // namespace
}  // namespace troupe::python

int main() {  // NOLINT(bugprone-exception-escape): only if there is no memory for the last message
  using namespace troupe::python;
  for (const int number : {SIGINT, SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
  std::string request;
  std::getline(std::cin, request);
  send_event(outcome_of([&] { return answer(Json::parse(request)); }));
  // A stuck environment may still be running, and must not see static objects being destroyed.
  std::fflush(nullptr);
  std::_Exit(0);
}

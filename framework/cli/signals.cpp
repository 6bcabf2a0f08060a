#include "signals.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <initializer_list>
#include <string_view>

namespace troupe::cli {
namespace {

std::atomic<int> last_signal{0};

std::array<struct sigaction, NSIG> earlier_actions;

void on_crash_signal(int number) {
  constexpr std::string_view kHint =
      "\ntroupe: crashed. If the environment's code is the cause, --set env.isolated=true runs it "
      "in subprocesses, and restarts one that crashes\n";
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, kHint.data(), kHint.size());
  sigaction(number, &earlier_actions[number], nullptr);
  raise(number);
}

}  // namespace

void survive_failed_writes() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void handle_signals() {
  struct sigaction action {};
  action.sa_handler = [](int number) { last_signal = number; };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU})
    sigaction(number, &action, nullptr);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN)
    sigaction(SIGHUP, &action, nullptr);  // as nohup asks
}

int received_signal() { return last_signal; }

void explain_crashes(const EnvSetup& env) {
  if (!env.isolate || env.factory.resident) return;
  struct sigaction action {
  }, earlier{};
  action.sa_handler = on_crash_signal;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    sigaction(number, &action, &earlier);
    if (earlier.sa_handler != on_crash_signal) earlier_actions[number] = earlier;
  }
}

}  // namespace troupe::cli

#include "signals.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace troupe::cli {
namespace {

std::atomic<int> last_signal{0};

}  // namespace

void survive_failed_writes() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void handle_signals() {
  struct sigaction action {};
  action.sa_handler = [](int number) { last_signal = number; };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGUSR1}) sigaction(number, &action, nullptr);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN)
    sigaction(SIGHUP, &action, nullptr);  // as nohup asks
}

int received_signal() { return last_signal; }

}  // namespace troupe::cli

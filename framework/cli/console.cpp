#include "console.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "signals.h"

namespace troupe::cli {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";

struct Console {
  [[noreturn]] void serve() {
    for (std::unique_lock lock(mutex);; write_pending(lock))
      has_text.wait(lock, [this] { return !pending.empty(); });
  }

  void write_pending(std::unique_lock<std::mutex>& lock) {
    while (!pending.empty()) {
      const std::string text = std::exchange(pending, {});
      lock.unlock();
      for (std::string_view rest = text; !rest.empty();) {
        pollfd writable{STDERR_FILENO, POLLOUT};
        poll(&writable, 1, -1);
        const ssize_t count = ::write(STDERR_FILENO, rest.data(), rest.size());
        if (count < 0 && errno != EINTR && errno != EAGAIN) break;
        rest.remove_prefix(std::max<ssize_t>(count, 0));
      }
      lock.lock();
    }
    busy = stalled = false;
    idle.notify_all();
  }

  bool wait(std::unique_lock<std::mutex>& lock, double seconds) {
    return idle.wait_for(lock, std::chrono::duration<double>(seconds), [this] { return !busy; });
  }

  std::mutex mutex;
  std::condition_variable has_text, idle;
  std::string pending;
  bool has_thread = false;
  bool busy = false;
  bool stalled = false;  ///< Somebody has waited in vain, so nobody else does.
  bool given_up = false;
};

/// Never destroyed, since its thread may be blocked when the process ends.
Console& console() {
  static auto* const only = new Console;
  return *only;
}

}  // namespace

void write_to_console(const std::string& text, bool may_drop) {
  constexpr std::size_t kMostPending = 1 << 20;
  Console& own = console();
  std::unique_lock lock(own.mutex);
  if (text.empty()) return;
  if (own.busy && (may_drop || own.pending.size() > kMostPending)) return;
  own.pending += text;
  if (!std::exchange(own.has_thread, true)) std::thread([&own] { own.serve(); }).detach();
  own.busy = true;
  own.has_text.notify_one();
  // Waiting keeps it in order with standard output, and ahead of a crash.
  if (!may_drop && !own.stalled) own.stalled = !own.wait(lock, 0.5);
}

void drain_console() {
  std::unique_lock lock(console().mutex);
  while (!console().given_up && !console().wait(lock, 0.5) && received_signal() == 0) {
  }
}

bool give_up_on_console() {
  std::unique_lock lock(console().mutex);
  return console().given_up = !console().wait(lock, 2);
}

bool StatusLine::is_capable_terminal() {
  const char* name = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (name == nullptr || std::string_view(name) != "dumb");
}

bool StatusLine::is_due(double seconds) {
  if (seconds < next_seconds_) return false;
  // In a log the gaps grow from one second to ten, so that a long run does not flood it.
  next_seconds_ = seconds + (terminal_ ? 0.1 : std::clamp(seconds / 4, 1.0, 10.0));
  return true;
}

void StatusLine::show(std::string line, bool may_drop) {
  winsize size{};
  // A line that wraps could not be overwritten.
  if (terminal_ && ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1) {
    line.resize(std::min<std::size_t>(line.size(), size.ws_col - 1));
  }
  write_to_console(terminal_ ? kClearLine + line : line + "\n", may_drop);
}

void StatusLine::clear() {
  if (terminal_) write_to_console(kClearLine);
}

void StatusLine::finish(const std::string& line) {
  show(line, false);
  if (terminal_) write_to_console("\n");
}

}  // namespace troupe::cli

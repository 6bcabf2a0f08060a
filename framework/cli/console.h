// Standard error, which never holds up the caller for long, even if the terminal has been stopped.
#pragma once

#include <string>

namespace troupe::cli {

/// Text that cannot be written soon waits its turn. With `may_drop` it is left out instead.
void write_to_console(const std::string& text, bool may_drop = false);
/// Waits until all has been written, or a signal has asked for the end.
void drain_console();
/// Returns true if text is still unwritten after two seconds. `drain_console` then does not wait.
bool give_up_on_console();

/// One line of progress: in place on a terminal, and else a plain line every few seconds.
class StatusLine {
 public:
  /// Whether it is time for `show`, so many seconds after the work began.
  bool is_due(double seconds);
  void show(std::string line, bool may_drop = true);
  /// Makes room for other text, which the next `show` follows.
  void clear();
  /// Prints a final line, which stays on the screen.
  void finish(const std::string& line);

 private:
  static bool is_capable_terminal();

  bool terminal_ = is_capable_terminal();
  double next_seconds_ = terminal_ ? 0 : 0.25;
};

}  // namespace troupe::cli

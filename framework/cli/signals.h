#pragma once

namespace troupe::cli {

/// A closed pipe or a file over the size limit then shows up as a failed write.
void survive_failed_writes();

/// From here on a signal asks for an orderly end. Before, it kills the process, which loses
/// nothing.
void handle_signals();
/// The number of that signal, or 0.
int received_signal();

/// For a plug-in's environment in this process: a crash then says how to survive one.
void explain_crashes();

}  // namespace troupe::cli

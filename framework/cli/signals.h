#pragma once

#include "env_setup.h"

namespace troupe::cli {

/// Makes a closed pipe or a file over the size limit show up as a failed write, not as a signal.
void survive_failed_writes();

/// From here on a signal asks for an orderly end. Before, it kills the process, which loses
/// nothing.
void handle_signals();
/// The number of the signal that asked for the end, or 0.
int received_signal();

/// Makes a crash in a plug-in's environment in this process print how to survive such crashes.
void explain_crashes(const EnvSetup& env);

}  // namespace troupe::cli

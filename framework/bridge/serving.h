#pragma once

#include "json.h"
#include "troupe/environment.h"

namespace troupe {

/// The main loop of a native environment process: it steps the environments that `make` gives for
/// the setup message, until Troupe closes the socket. Returns false after reporting a failure on
/// that socket.
bool serve_environments(const std::function<EnvFactory(const Json& setup)>& make);

}  // namespace troupe

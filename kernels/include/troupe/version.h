#pragma once

/// A C++ plug-in loads only into the version that it was built against.
#define TROUPE_VERSION "0.1.0"

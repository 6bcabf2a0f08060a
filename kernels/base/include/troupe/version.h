#pragma once

/// A C++ plug-in loads only into the version that it was built against.
#define TROUPE_VERSION "0.2.0"
/// The version as a number, for #if: 1,000,000 x major + 1,000 x minor + patch.
#define TROUPE_VERSION_NUMBER 2000

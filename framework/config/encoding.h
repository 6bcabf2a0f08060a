#pragma once

#include <string>

namespace troupe {

/// Converts the bytes of a text file to UTF-8 with "\n" line ends and no byte-order mark. It takes
/// UTF-8, UTF-16 and UTF-32 in either byte order, and reads anything else as Windows-1252.
std::string decode_text(std::string bytes);

}  // namespace troupe

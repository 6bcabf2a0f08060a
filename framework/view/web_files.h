#pragma once

#include <map>
#include <string_view>

namespace troupe {

/// By name, the files of web/ and the charting library, as they were at the build.
const std::map<std::string_view, std::string_view>& web_files();

}  // namespace troupe

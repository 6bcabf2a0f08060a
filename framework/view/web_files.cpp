#include "web_files.h"

namespace troupe {

const std::map<std::string_view, std::string_view>& web_files() {
  static const std::map<std::string_view, std::string_view> files{
#include "web_files.inc"
  };
  return files;
}

}  // namespace troupe

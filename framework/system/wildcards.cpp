#include "wildcards.h"

#include <fnmatch.h>

#include <filesystem>
#include <set>

namespace troupe {
namespace {

using std::filesystem::path;

void expand(const path& folder, path::iterator part, path::iterator end,
            std::set<std::string>& found) {
  if (part == end) return void(found.insert(folder));
  std::error_code unreadable;
  if (exists(symlink_status(folder / *part, unreadable)))
    return expand(folder / *part, std::next(part), end, found);

  const bool any_depth = *part == "**";
  if (any_depth && std::next(part) != end) expand(folder, std::next(part), end, found);
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (fnmatch(part->c_str(), entry.path().filename().c_str(), FNM_PERIOD) != 0) continue;
    // Links are not followed in depth, as they could lead in a circle.
    const bool descends = any_depth && is_directory(entry.symlink_status(unreadable));
    if (descends || !any_depth || std::next(part) == end)
      expand(entry.path(), descends ? part : std::next(part), end, found);
  }
}

}  // namespace

std::vector<std::string> expand_wildcards(const std::string& pattern) {
  const path parts = pattern;
  std::set<std::string> found;
  expand({}, parts.begin(), parts.end(), found);
  return {found.begin(), found.end()};
}

}  // namespace troupe

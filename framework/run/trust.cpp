#include "trust.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

namespace troupe {
namespace {

bool is_owned_by_user(const Path& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid();
}

/// Whether the place could have come with the run: it lies in it, or is reached through it or
/// through the working folder.
bool depends_on(const RunReader& run, const std::string& place) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const auto is_within = [](const Path& path, const Path& folder) {
    return (path / "").string().starts_with((folder / "").string());
  };
  const Path normal = Path(place).lexically_normal();
  return is_within(place, fs::absolute(run.path())) || is_within(normal, "/proc") ||
         is_within(normal, "/dev/fd") ||
         is_within(fs::weakly_canonical(place, ignored), run.folder().location());
}

}  // namespace

ReadingContext context_for(const RunReader& run, const Allowed& allowed, ReadingContext context) {
  context.run_module_folders.emplace();
  context.before_running = [run, allowed, notice = context.notice,
                            named = std::set<std::string>()](const NamedCode& code) mutable {
    const auto covers = [&](const std::string& name) {
      return name.empty() || (code.name + ".").starts_with(name + ".");
    };
    const auto came_with_it = [&](const std::string& place) { return depends_on(run, place); };
    const bool is_foreign = !is_owned_by_user(run.path()) ||
                            (run.provenance() && run.provenance()->user != own_user_mark());
    if (std::ranges::none_of(allowed, covers) &&
        (is_foreign || std::ranges::any_of(code.places, came_with_it))) {
      throw ConfigError(fmt::format(
          "{} {}, and would run {}; if you trust it, add --allow {}", run.path().string(),
          is_foreign ? "was made by another user or on another machine" : "brings its own code",
          code.description, code.name));
    }
    if (named.insert(code.name).second) notice("running " + code.description);
  };
  return context;
}

}  // namespace troupe

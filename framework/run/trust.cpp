#include "trust.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "config_changes.h"

namespace troupe {
namespace {

bool is_anothers(const RunReader& run) {
  struct stat status {};
  return ::stat(run.path().c_str(), &status) != 0 || status.st_uid != ::geteuid() ||
         (run.provenance() && run.provenance()->user != own_user_mark());
}

ReadingContext for_existing_run(const RunReader& run, ReadingContext context) {
  context.run_module_folders.emplace();
  context.has_trained = !run.provenance() || (run.folder().has(kMetricsFile) &&
                                              run.folder().open(kMetricsFile, O_RDONLY).size() > 0);
  if (context.has_trained) context.run_config = std::make_shared<Json>(run.config().json());
  return context;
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
  context.before_running = [run, allowed, notice = context.notice,
                            named = std::set<std::string>()](const NamedCode& code) mutable {
    const auto covers = [&](const std::string& name) {
      return name.empty() || first_within({code.name}, {name});
    };
    const auto came_with_it = [&](const std::string& place) { return depends_on(run, place); };
    const bool is_foreign = is_anothers(run);
    if (std::ranges::none_of(allowed, covers) &&
        (is_foreign || std::ranges::any_of(code.places, came_with_it))) {
      throw ConfigError(fmt::format(
          "{} {}, and would run {}; if you trust it, add --allow {}", run.path().string(),
          is_foreign ? "was made by another user or on another machine" : "brings its own code",
          code.description, code.name));
    }
    if (code.is_announced && named.insert(code.name).second) notice("running " + code.description);
  };
  return for_existing_run(run, std::move(context));
}

ReadingContext with_module_folders_of(const RunReader& run, ReadingContext context) {
  context = for_existing_run(run, std::move(context));
  if (is_anothers(run)) {
    context.run_module_folders = {std::filesystem::current_path()};
    return context;
  }
  const Config config = run.config();
  for (const Json& folder : value_at(config.json(), "env.working_folder")) {
    if (folder.is_string()) context.run_working_folder.push_back(folder);
  }
  for (const Json& folder : value_at(config.json(), "env.python_path")) {
    if (folder.is_string() && !depends_on(run, folder))
      context.run_module_folders.value().push_back(folder);
  }
  return context;
}

}  // namespace troupe

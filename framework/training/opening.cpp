#include "opening.h"

#include <fmt/core.h>

#include <array>
#include <ctime>
#include <nlohmann/json.hpp>

#include "config_changes.h"
#include "frozen_policies.h"
#include "read_experiment.h"
#include "stored_config.h"

namespace troupe {
namespace {

/// Such as runs/cartpole_a3c-20260131-154500. Making the folder claims the name.
Path claim_new_folder(const std::string& name) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
  const std::string base = fmt::format("runs/{}-{}", name, stamp.data());
  for (int attempt = 1;; ++attempt) {
    Path folder = attempt == 1 ? base : fmt::format("{}-{}", base, attempt);
    std::error_code error;
    if (std::filesystem::create_directories(folder, error)) return folder;
    if (error && error != std::errc::file_exists) {
      throw Error(fmt::format("cannot create {}: {}", folder.string(), error.message()));
    }
  }
}

}  // namespace

Config with_settings(const Config& written, const std::vector<std::string>& settings) {
  Config config = written;
  for (const std::string& setting : settings) config.set(setting);
  return with_stretched_schedules(written, config);
}

Opening read_new_run(Config config, const NewRun& run, const Catalog& catalog,
                     ReadingContext context) {
  const auto resumes = [run] {
    return run.resume_if_exists && run.out && RunReader::holds_run(*run.out);
  };
  if (resumes()) {
    const RunReader stored{Path(run.out.value())};
    context = with_module_folders_of(stored, context);
    config = with_defaults_of_run(config, stored.config().json());
    if (run.from) config = with_defaults_of_weights(config, stored.config().json());
  } else if (run.from) {
    const Checkpoint source =
        find_weights(RunReader(Path(run.from->run)), run.from->weights, [](const auto&) {});
    config = with_defaults_of_weights(config, with_later_keys(parse_json(source.config)));
  }
  const ExperimentPtr experiment = read_experiment(with_frozen_settings(config), catalog, context);
  const auto folder = [=] {
    return run.out ? Path(*run.out)
                   : claim_new_folder(run.name.empty() ? experiment->agent_type : run.name);
  };
  return {experiment, [=, notice = context.notice](bool has_workers) {
            return resumes() ? resume_run(experiment, run.out.value(), notice, has_workers)
                             : start_run(experiment, folder, run.from, notice);
          }};
}

Opening read_stored_run(const std::string& run, const std::vector<std::string>& settings,
                        const Allowed& allowed, const Catalog& catalog,
                        const ReadingContext& context) {
  const RunReader stored{Path(run)};
  const ExperimentPtr experiment = read_experiment(with_settings(stored.config(), settings),
                                                   catalog, context_for(stored, allowed, context));
  return {experiment, [=, notice = context.notice](bool has_workers) {
            return resume_run(experiment, run, notice, has_workers);
          }};
}

}  // namespace troupe

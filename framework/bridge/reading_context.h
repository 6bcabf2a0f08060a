#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "image_layout.h"
#include "json.h"
#include "learner_group.h"
#include "notice.h"

namespace troupe {

struct EnvProcessReport;

/// What the operator of this process lets a config from elsewhere load.
struct Permits {
  std::vector<std::string> modules;      ///< Python modules, each with its submodules.
  std::vector<std::string> python_path;  ///< Replaces the config's env.python_path.
};

/// A plug-in or a Python module that a config names.
struct NamedCode {
  std::string name;                 ///< The plug-in's file name, or the module's.
  std::string description;          ///< Such as "the plug-in /home/me/libmine.so".
  std::vector<std::string> places;  ///< The file, or the folders in which the module is sought.
  bool is_announced = true;         ///< Whether the user is told that it runs.
};

/// What reading a config needs from its caller, since that can mean waiting for another process.
struct ReadingContext {
  using Reports = std::map<std::string, std::shared_ptr<const EnvProcessReport>>;

  Notice notice = [](const std::string&) {};  ///< Kept, and called from any thread.
  std::function<bool()> should_stop;          ///< Once it is true, a wait throws `Error`.
  bool plays = true;   ///< If not, a run's recorded spaces are used, and nothing is started.
  bool draws = false;  ///< Whether environment processes send a picture with every step.
  std::optional<Permits> permits;  ///< If set, the config itself is not trusted to load anything.
  /// It is called for each piece of code before that runs, and may throw `ConfigError`.
  std::function<void(const NamedCode&)> before_running = [](const NamedCode&) {};
  /// Set if the config is for a run that exists. These folders then take the place of the working
  /// folder, as the last in which Python modules are sought.
  std::optional<std::vector<std::string>> run_module_folders;
  std::vector<std::string> run_working_folder;  ///< That run's env.working_folder, if it is known.
  /// Whether that run has taken steps. It must then open, even with a fault that is now refused.
  bool has_trained = false;
  std::shared_ptr<const Json> run_config;  ///< What that run stored, if it has taken steps.
  Convolutions convolutions = Convolutions::if_there_is_an_image;  ///< The reader sets it.
  /// If set, Python is asked only once about the same environment.
  std::shared_ptr<Reports> known_reports;
  /// Says whose view of a game the main policy has. The reader sets it.
  std::function<int(const GameSpec&)> main_player = [](const GameSpec&) { return 0; };
  std::shared_ptr<LearnerGroup> group;  ///< Set if this process is one of several learners.
};

}  // namespace troupe

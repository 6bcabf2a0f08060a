#include "cli.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "bridged_env.h"
#include "commands.h"
#include "plugins.h"
#include "spelling.h"
#include "troupe/version.h"

namespace troupe {
namespace cli {

Config Overrides::applied_to(Config config) const {
  for (const std::string& assignment : assignments) config.set(assignment);
  if (seed) config.set("seed=" + *seed);
  if (device) config.set("device=" + *device);
  return config;
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("/._-", c) != nullptr;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

void print_result(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw Error(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
}

void print_notice(const std::string& text) {
  std::string line = "troupe: ";
  for (const char c : text) {
    const bool control = (c >= 0 && c < ' ' && c != '\n') || c == '\x7f';
    line += control ? fmt::format("\\x{:02x}", static_cast<int>(c)) : std::string(1, c);
  }
  std::fputs((line + "\n").c_str(), stderr);
}

namespace {

/// Parses the command line into the call of one command.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "troupe " TROUPE_VERSION);
    app_.require_subcommand(1);
    add_training_commands();
    add_playing_commands();

    CLI::App& check_command =
        add("check", "Validate a config and its environment without training",
            [this](auto& c) { return check(train_.config, train_.overrides, c); });
    check_command.add_option("config", train_.config, "The experiment's JSON file")->required();
    add_overrides(check_command);

    CLI::App& list_command = add("list", "Show what is available, with its options",
                                 [this](auto& c) { return list(topic_, play_.json, c); });
    list_command.add_option("topic", topic_, "agents, envs, ops, devices or options");
    list_command.add_flag("--json", play_.json, "Print JSON");

    CLI::App& new_command = add("new", "Write a project for a plug-in of your own",
                                [this](auto& c) { return new_project(topic_, name_, c); });
    new_command.add_option("kind", topic_, "env, agent or op")->required();
    new_command.add_option("name", name_, "Of the folder, the library and what it adds")
        ->required();
  }

  int run(int argc, const char* const* argv, const std::function<void(Registry&)>& populate) {
    const auto make_catalog = [&] {
      Catalog catalog;
      populate(catalog);
      for (const std::string& file : plugins_) load_plugin(file, catalog);
      return catalog;
    };
    if (argc == 2 && argv[1] == kWorkerFlag) return work(make_catalog());
    if (argc > 1 && argv[1][0] != '-' && !commands_.contains(argv[1])) {
      throw ConfigError(fmt::format("there is no command \"{}\"{}", argv[1],
                                    suggest(argv[1], keys_of(commands_))));
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      if (argc == 1) std::fputs(app_.help().c_str(), stderr);
      throw ConfigError(fmt::format("{}; see --help", error.what()));
    }
    return commands_.at(app_.get_subcommands().front()->get_name())(make_catalog());
  }

 private:
  using Command = std::function<int(const Catalog&)>;

  CLI::App& add(const std::string& name, const std::string& help, Command command) {
    commands_[name] = std::move(command);
    CLI::App& subcommand = *app_.add_subcommand(name, help);
    subcommand.add_option("--plugin", plugins_, "Load a shared library; may be repeated")
        ->type_name("FILE")
        ->allow_extra_args(false);
    return subcommand;
  }

  static void add_text(CLI::App& command, const std::string& flag,
                       std::optional<std::string>& value, const std::string& kind,
                       const std::string& help) {
    command
        .add_option_function<std::string>(
            flag, [&value](const std::string& text) { value = text; }, help)
        ->type_name(kind);
  }

  void add_overrides(CLI::App& command) {
    Overrides& overrides = train_.overrides;
    add_text(command, "--device", overrides.device, "DEVICE",
             "Where the learner runs: auto, cpu, cuda or cuda:N");
    add_settings(command, overrides.assignments);
  }

  static void add_settings(CLI::App& command, std::vector<std::string>& assignments) {
    command
        .add_option("--set", assignments,
                    "Change a config key, such as env.time_limit=100; null restores its default")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
  }

  void add_training_commands() {
    CLI::App& start =
        add("train", "Train an experiment", [this](auto& c) { return train(train_, c); });
    start.add_option("config", train_.config, "The experiment's JSON file")->required();
    add_text(start, "--out", train_.out, "RUN", "The run folder; by default a new one under runs/");
    add_text(start, "--seed", train_.overrides.seed, "N", "Replace the config's seed");
    add_overrides(start);
    add_text(start, "--from", train_.from, "RUN", "Start from the last weights of another run");
    start
        .add_flag("--resume-if-exists", train_.resume_if_exists,
                  "Resume if --out already holds a run")
        ->needs("--out");

    CLI::App& go_on = add("resume", "Go on with a run from its newest whole checkpoint",
                          [this](auto& c) { return resume(play_.run, train_.overrides, c); });
    go_on.add_option("run", play_.run, "The run folder")->required();
    add_overrides(go_on);
  }

  void add_playing_commands() {
    CLI::App& score =
        add("eval", "Score a trained policy", [this](auto& c) { return eval(play_, c); });
    CLI::App& answer = add("predict", "Answer JSON observations on standard input with actions",
                           [this](auto& c) { return predict(play_, c); });
    CLI::App& write = add("record", "Write a trained policy's episodes to a TFRecord file",
                          [this](auto& c) { return record(play_, c); });
    for (CLI::App* command : {&score, &answer, &write}) {
      command->add_option("run", play_.run, "The run folder")->required();
      command->add_option("--weights", play_.weights, "Which checkpoint to use; last by default")
          ->check(CLI::IsMember({"last", "best"}));
      command->add_flag("--sample", play_.sample, "Sample actions instead of taking the likeliest");
      command
          ->add_option_function<std::int64_t>(
              "--seed", [this](std::int64_t seed) { play_.seed = seed; }, "Fixes the randomness")
          ->check(CLI::NonNegativeNumber);
    }
    for (CLI::App* command : {&score, &write}) {
      command->add_option("--episodes", play_.episodes, "How many to play; 100 by default")
          ->check(CLI::TypeValidator<std::int64_t>("a whole number in digits"))
          ->check(CLI::Range(1, 10'000'000));
      add_text(*command, "--env", play_.env, "ID", "Play another environment with the same spaces");
      add_settings(*command, play_.settings);
    }
    write.add_option("--out", play_.out, "The file to write; gzip if it ends in .gz")
        ->type_name("FILE")
        ->required();
    score.add_flag("--json", play_.json, "Print JSON");
  }

  CLI::App app_{"Troupe: actor-based reinforcement learning", "troupe"};
  std::map<std::string, Command> commands_;
  TrainArguments train_;
  PlayArguments play_;
  std::string topic_, name_;
  std::vector<std::string> plugins_;
};

}  // namespace
}  // namespace cli

int run_cli(int argc, const char* const* argv, const std::function<void(Registry&)>& populate) {
  try {
    return cli::CommandLine().run(argc, argv, populate);
  } catch (const ConfigError& error) {
    cli::print_notice(fmt::format("error: {}", error.what()));
    return 2;
  } catch (const std::bad_alloc&) {
    cli::print_notice("error: out of memory");
  } catch (const std::exception& error) {
    cli::print_notice(fmt::format("error: {}", error.what()));
  }
  return 1;
}

}  // namespace troupe

#include "cli.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>

#include "bridged_env.h"
#include "commands.h"
#include "packet.h"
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

void require_ending(const std::string& file, const std::string& ending) {
  const std::string given = std::filesystem::path(file).extension();
  for (const char* known : {".gif", ".jpeg", ".jpg", ".mp4", ".pdf", ".png", ".svg", ".webm"}) {
    if (known == ending || !same_name(given, known)) continue;
    throw ConfigError(
        fmt::format("--out cannot end in {}, as this command writes {} files", given, ending));
  }
}

namespace {

/// Parses the command line into the call of one command.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "troupe " TROUPE_VERSION);
    app_.require_subcommand(1);
    add_training_commands();
    add_cluster_commands();
    add_playing_commands();
    add_export_command();
    add_viewing_commands();
    add_sweep_command();

    CLI::App& check_command =
        add("check", "Validate a config and its environment without training",
            [this](auto& c) { return check(train_.config, train_.overrides, c); });
    check_command.add_option("config", train_.config, "The experiment's JSON file")->required();
    add_overrides(check_command);

    CLI::App& list_command = add("list", "Show what is available, with its options",
                                 [this](auto& c) { return list(topic_, play_.json, c); });
    list_command.add_option("topic", topic_, "agents, envs, ops, devices or options");
    list_command.add_flag("--json", play_.json, "Print JSON");

    add("schema", "Print the JSON Schema of configs, for editors", schema);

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

  static void within(CLI::Option* option, int least, int most) {
    option->check(CLI::TypeValidator<std::int64_t>("a whole number in digits"))
        ->check(CLI::Range(least, most));
  }

  static void add_trained_run(CLI::App& command, PolicyChoice& choice) {
    command.add_option("run", choice.run, "The run folder")->required();
    command.add_option("--weights", choice.weights, "Which to use; last by default")
        ->check(CLI::IsMember({"last", "best", "swa"}));
    within(command.add_option_function<std::int64_t>(
               "--task", [&choice](std::int64_t task) { choice.task = task; },
               "For a run with next_tasks, counting from 0; by default the last that it reached"),
           0, 256);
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
                          [this](auto& c) { return resume(play_.run, train_, c); });
    go_on.add_option("run", play_.run, "The run folder")->required();
    add_overrides(go_on);

    ClusterArguments& cluster = train_.cluster;
    for (CLI::App* command : {&start, &go_on}) {
      add_text(*command, "--listen", cluster.address, "HOST:PORT",
               "Take workers there; under srun or mpirun, the ranks above 0 become workers");
      add_cluster_flags(*command, "--worker-actors", "Under srun or mpirun, each rank's ");
      for (const char* flag : {"--certs", "--worker-actors", "--wait"})
        command->get_option(flag)->needs("--listen");
    }
  }

  void add_cluster_flags(CLI::App& command, const std::string& actors_flag,
                         const std::string& who) {
    add_text(command, "--certs", train_.cluster.certificates, "DIR",
             "From troupe certs; needed beyond loopback");
    within(command.add_option(actors_flag, train_.cluster.actors,
                              who + "agent actors; by default the usable cores"),
           1, kMostActorsOfAWorker);
    command
        .add_option("--wait", train_.cluster.wait_seconds,
                    who + "longest wait for the other end; 600 by default, and 0 is for ever")
        ->type_name("SECONDS")
        ->check(CLI::NonNegativeNumber);
  }

  void add_cluster_commands() {
    ClusterArguments& cluster = train_.cluster;
    CLI::App& work = add("join", "Play for a learner on another machine",
                         [&cluster](auto& c) { return join_learner(cluster, c); });
    add_text(work, "learner", cluster.address, "HOST:PORT", "Where it listens");
    work.get_option("learner")->required();
    add_cluster_flags(work, "--actors", "This worker's ");
    work.add_option("--allow", cluster.modules,
                    "Let the learner's config import this Python module; may be repeated")
        ->type_name("MODULE")
        ->allow_extra_args(false);

    add("certs", "Make the certificates of a cluster", [this](auto&) { return certs(name_); })
        .add_option("folder", name_, "Where to write them")
        ->required();
  }

  void add_playing_commands() {
    CLI::App& score =
        add("eval", "Score a trained policy", [this](auto& c) { return eval(play_, c); });
    CLI::App& answer = add("predict", "Answer JSON observations on standard input with actions",
                           [this](auto& c) { return predict(play_, c); });
    CLI::App& write = add("record", "Write a trained policy's episodes to a TFRecord file",
                          [this](auto& c) { return record(play_, c); });
    CLI::App& draw = add("render", "Draw a trained policy at play, as a GIF",
                         [this](auto& c) { return render(play_, c); });
    for (CLI::App* command : {&score, &answer, &write, &draw}) {
      add_trained_run(*command, play_);
      command->add_flag("--sample", play_.sample, "Sample actions instead of taking the likeliest");
      command
          ->add_option_function<std::int64_t>(
              "--seed", [this](std::int64_t seed) { play_.seed = seed; }, "Fixes the randomness")
          ->check(CLI::NonNegativeNumber);
    }
    for (CLI::App* command : {&score, &write, &draw}) {
      within(command->add_option_function<std::int64_t>(
                 "--episodes", [this](std::int64_t count) { play_.episodes = count; },
                 fmt::format("How many to play; {} by default",
                             command == &draw ? 1 : kUsualEpisodes)),
             1, 10'000'000);
      add_text(*command, "--env", play_.env, "ID", "Play another environment with the same spaces");
      add_settings(*command, play_.settings);
    }
    write.add_option("--out", play_.out, "The file to write; gzip if it ends in .gz")
        ->type_name("FILE")
        ->required();
    score.add_flag("--json", play_.json, "Print JSON");
    draw.add_option("--out", play_.out, "The GIF to write")->type_name("FILE")->required();
    within(draw.add_option("--steps", play_.steps, "The most to draw; 1000 by default"), 1,
           100'000);
  }

  void add_export_command() {
    CLI::App& command = add("export", "Write a trained policy for other programs",
                            [this](auto& c) { return export_run(export_, c); });
    add_trained_run(command, export_);
    add_text(command, "--onnx", export_.onnx, "FILE", "For ONNX Runtime and the like");
    add_text(command, "--policy", export_.policy, "FILE", "For Troupe's inference library");
  }

  void add_viewing_commands() {
    CLI::App& serve = add("watch", "Show live and finished runs in a browser",
                          [this](auto&) { return watch(view_); });
    CLI::App& draw =
        add("plot", "Draw learning curves as an SVG", [this](auto& c) { return plot(view_, c); });
    for (CLI::App* command : {&serve, &draw}) {
      command->add_option("runs", view_.runs, "Run folders, or folders that hold them")->required();
    }
    within(serve.add_option("--port", view_.port, "8765 by default; 0 takes any that is free"), 0,
           65535);
    serve.add_option("--host", view_.host, "Where to listen; 127.0.0.1 by default")
        ->type_name("ADDRESS");
    draw.add_option("--out", view_.out, "The SVG to write")->type_name("FILE")->required();
    draw.add_option("--metric", view_.metric,
                    "A key of metrics.jsonl, evaluation/KEY or throughput; mean_return by default")
        ->type_name("KEY");
    draw.add_option("--x", view_.x, "The horizontal axis; steps by default")
        ->check(CLI::IsMember({"steps", "seconds"}));
    draw.add_flag("--paths", view_.paths, "Draw the paths of a pathnet run instead")
        ->excludes("--metric")
        ->excludes("--x");
  }

  void add_sweep_command() {
    CLI::App& command = add("sweep", "Train many settings and seeds, and rank them",
                            [this](auto& c) { return sweep(sweep_, c); });
    command.add_option("sweep", sweep_.file, "The sweep's JSON file")->required();
    command.add_option("--out", sweep_.out, "Its folder; what is already done there is kept")
        ->type_name("DIR")
        ->required();
    within(command.add_option("--threads", sweep_.threads,
                              "For all its runs together; by default the usable cores"),
           1, 1024);
    add_settings(command, sweep_.settings);
  }

  CLI::App app_{"Troupe: actor-based reinforcement learning", "troupe"};
  std::map<std::string, Command> commands_;
  TrainArguments train_;
  PlayArguments play_;
  ExportArguments export_;
  ViewArguments view_;
  SweepArguments sweep_;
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

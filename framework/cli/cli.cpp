#include "cli.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>
#include <limits>

#include "bridged_env.h"
#include "commands.h"
#include "config_changes.h"
#include "console.h"
#include "flags.h"
#include "packet.h"
#include "plugins.h"
#include "policy_outputs.h"
#include "text.h"
#include "troupe/version.h"

namespace troupe {
namespace cli {

std::vector<std::string> Overrides::all() const {
  std::vector<std::string> settings = assignments;
  if (seed) settings.push_back("seed=" + *seed);
  if (device) settings.push_back("device=" + *device);
  return settings;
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
    app_.get_formatter()->label("REQUIRED", "(required)");
    add_training_commands();
    add_cluster_commands();
    add_playing_commands();
    add_export_command();
    add_viewing_commands();
    add_sweep_command();

    CLI::App& check_command =
        add("check", "Validate a config and its environment without training",
            [this](auto& c) { return check(train_.config, train_.overrides, c); });
    add_argument(check_command, "config", train_.config, "The experiment's JSON file");
    add_overrides(check_command);

    CLI::App& list_command = add("list", "Show what is available, with its options",
                                 [this](auto& c) { return list(topic_, play_.json, c); });
    list_command.add_option("topic", topic_, "agents, envs, ops, devices or options")
        ->type_name("");
    list_command.add_flag("--json", play_.json, "Print JSON");

    add("schema", "Print the JSON Schema of configs, for editors", schema);

    CLI::App& new_command = add("new", "Write a project for a plug-in of your own",
                                [this](auto& c) { return new_project(topic_, name_, c); });
    add_argument(new_command, "kind", topic_, "env, game, resident, agent or op");
    add_argument(new_command, "name", name_, "Of the folder, the library and what it adds");
  }

  int run(int argc, const char* const* argv, const std::function<void(Registry&)>& populate) {
    const auto make_catalog = [&] {
      Catalog catalog;
      populate(catalog);
      for (const std::string& file : plugins_) load_plugin(file, catalog);
      return catalog;
    };
    if (argc == 2 && argv[1] == kEnvProcessFlag) return work(make_catalog());
    if (argc > 1 && argv[1][0] != '-' && !commands_.contains(argv[1])) {
      throw ConfigError(fmt::format("there is no command \"{}\"{}", argv[1],
                                    suggest(argv[1], keys_of(commands_))));
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      for (const CLI::App* command : app_.get_subcommands()) refuse_unknown_flags(*command);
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
    add_repeated(subcommand, "--plugin", plugins_, "FILE", "Load a shared library");
    return subcommand;
  }

  static CLI::Option* add_weights(CLI::App& command, std::string& weights,
                                  const std::string& help) {
    return command
        .add_option("--weights", weights,
                    help +
                        ": last (the default), previous, best, swa, the step of a kept "
                        "checkpoint, or a file")
        ->type_name("WHICH");
  }

  static void add_allow(CLI::App& command, Allowed& allowed) {
    const CLI::callback_t take = [&allowed](const CLI::results_t& names) {
      allowed = names;
      return true;
    };
    command
        .add_option("--allow", take,
                    "Let somebody else's run load this plug-in or Python module, or with no name "
                    "all that it names; may be repeated")
        ->type_name("[NAME]")
        ->expected(0, 1)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  static void add_trained_run(CLI::App& command, PolicyChoice& choice) {
    add_argument(command, "run", choice.run, "The run folder");
    add_weights(command, choice.weights, "Which to use");
    add_allow(command, choice.allowed);
    add_number(command, "--task", choice.task, 0, 256,
               "For a run with next_tasks, counting from 0; by default the last that it reached");
  }

  void add_overrides(CLI::App& command) {
    Overrides& overrides = train_.overrides;
    add_text(command, "--device", overrides.device, "DEVICE",
             "Where the learner runs: auto, cpu, cuda or cuda:N");
    add_settings(command, overrides.assignments);
  }

  static void add_settings(CLI::App& command, std::vector<std::string>& assignments) {
    add_repeated(command, "--set", assignments, "KEY=VALUE",
                 "Change a config key, as in env.time_limit=100, or reset it with null");
  }

  void add_training_commands() {
    CLI::App& start =
        add("train", "Train an experiment", [this](auto& c) { return train(train_, c); });
    add_argument(start, "config", train_.config, "The experiment's JSON file");
    add_text(start, "--out", train_.out, "RUN", "The run folder; by default a new one under runs/");
    add_text(start, "--seed", train_.overrides.seed, "N", "Replace the config's seed");
    add_overrides(start);
    add_text(start, "--from", train_.from, "RUN", "Start from the weights of another run");
    add_weights(start, train_.weights, "Which of those")->needs("--from");
    start
        .add_flag("--resume-if-exists", train_.resume_if_exists,
                  "Resume if --out already holds a run")
        ->needs("--out");

    CLI::App& go_on = add("resume", "Go on with a run from its newest whole checkpoint",
                          [this](auto& c) { return resume(play_.run, train_, c); });
    add_argument(go_on, "run", play_.run, "The run folder");
    add_overrides(go_on);
    add_allow(go_on, train_.allowed);

    ClusterArguments& cluster = train_.cluster;
    for (CLI::App* command : {&start, &go_on}) {
      command
          ->add_option("--learners", train_.learners,
                       "Under srun or mpirun, how many ranks learn together")
          ->type_name("N")
          ->check(CLI::Range(1, 4096));
      add_text(
          *command, "--listen", cluster.address, "HOST:PORT",
          "Take workers there; under srun or mpirun, the ranks that do not learn become workers");
      add_cluster_flags(*command, "--worker-actors", "Under srun or mpirun, each rank's ");
      for (const char* flag : {"--certs", "--worker-actors", "--wait"})
        command->get_option(flag)->needs("--listen");
    }
  }

  void add_cluster_flags(CLI::App& command, const std::string& actors_flag,
                         const std::string& who) {
    add_text(command, "--certs", train_.cluster.certificates, "DIR",
             "From troupe certs; needed beyond loopback");
    add_number(command, actors_flag, train_.cluster.actors, 1, kMostActorsOfAWorker,
               who + "agent actors; by default the usable cores");
    add_seconds(command, "--wait", train_.cluster.wait_seconds,
                who + "longest wait for the other end; 600 by default, and 0 is for ever");
  }

  void add_cluster_commands() {
    ClusterArguments& cluster = train_.cluster;
    CLI::App& work = add("join", "Play for a learner on another machine",
                         [&cluster](auto& c) { return join_learner(cluster, c); });
    add_text(work, "learner", cluster.address, "HOST:PORT", "Where it listens")->required();
    add_cluster_flags(work, "--actors", "This worker's ");
    add_repeated(work, "--allow", cluster.modules, "MODULE",
                 "Let the learner's config import this Python module");

    CLI::App& make =
        add("certs", "Make the certificates of a cluster", [this](auto&) { return certs(name_); });
    add_argument(make, "folder", name_, "Where to write them");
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
    CLI::App& meet = add("play", "Play a game against a trained policy, in the terminal",
                         [this](auto& c) { return play(play_, c); });
    add_text(score, "--opponent", play_.opponent, "RUN",
             "In a game, play against that run, or against random");
    add_text(answer, "--player", play_.player, "NAME",
             "In a game, who asks unless a request says so");
    add_text(meet, "--player", play_.player, "NAME", "Who you are; by default the first");
    for (CLI::App* command : {&score, &answer, &write, &draw, &meet}) {
      add_trained_run(*command, play_);
      command->add_flag("--sample", play_.sample, "Sample actions instead of taking the likeliest");
      add_number(*command, "--seed", play_.seed, 0, std::numeric_limits<std::int64_t>::max(),
                 "Fixes the randomness");
    }
    for (CLI::App* command : {&score, &write, &draw}) {
      add_number(
          *command, "--episodes", play_.episodes, 1, kMostEpisodes,
          fmt::format("How many to play; {} by default", command == &draw ? 1 : kUsualEpisodes));
      add_text(*command, "--env", play_.env_id, "ID",
               "Play another environment with the same spaces");
      add_settings(*command, play_.settings);
    }
    add_out(write, play_.out, "FILE", "The file to write; gzip if it ends in .gz");
    answer.add_flag("--probabilities", play_.probabilities,
                    "Add the probabilities and Q-values, or the mean and deviation");
    add_real(answer, "--temperature", play_.temperature, "T", kHighestTemperature,
             "Sample with this temperature: 0 is greedy, and 1 as the policy has learned");
    score.add_flag("--json", play_.json, "Print JSON");
    add_out(draw, play_.out, "FILE", "The GIF to write");
    add_number(draw, "--steps", play_.steps, 1, 100'000, "The most to draw; 1000 by default");
  }

  void add_export_command() {
    CLI::App& command = add("export", "Write a trained policy for other programs",
                            [this](auto& c) { return export_run(export_, c); });
    add_trained_run(command, export_);
    add_text(command, "--player", export_.player, "NAME", "In a game, whose policy it is");
    add_text(command, "--onnx", export_.onnx, "FILE", "For ONNX Runtime and the like");
    add_text(command, "--policy", export_.policy, "FILE", "For Troupe's inference library");
    command
        .add_flag("--sample", export_.sample,
                  "Let the ONNX model sample, from the inputs temperature and noise")
        ->needs("--onnx");
  }

  void add_viewing_commands() {
    CLI::App& serve = add("watch", "Show live and finished runs in a browser",
                          [this](auto&) { return watch(view_); });
    CLI::App& draw =
        add("plot", "Draw learning curves as an SVG", [this](auto& c) { return plot(view_, c); });
    for (CLI::App* command : {&serve, &draw}) {
      add_argument(*command, "runs", view_.runs, "Run folders, or folders that hold them");
    }
    add_number(serve, "--port", view_.port, 0, 65535, "8765 by default; 0 takes any that is free");
    serve.add_option("--host", view_.host, "Where to listen; 127.0.0.1 by default")
        ->type_name("ADDRESS");
    serve.add_flag("--public", view_.is_public,
                   "Let in whoever can reach the port, without the token in the printed address");
    add_out(draw, view_.out, "FILE", "The SVG to write");
    draw.add_option("--metric", view_.metric,
                    "A key of metrics.jsonl, evaluation/KEY or throughput; mean_return by default")
        ->type_name("KEY");
    add_choice(draw, "--x", view_.x, {"steps", "seconds"}, "The horizontal axis");
    draw.add_flag("--paths", view_.paths, "Draw the paths of a pathnet run instead")
        ->excludes("--metric")
        ->excludes("--x");
    add_weights(draw, view_.weights, "Whose paths to draw")->needs("--paths");
    add_allow(draw, view_.allowed);
  }

  void add_sweep_command() {
    CLI::App& command = add("sweep", "Train many settings and seeds, and rank them",
                            [this](auto& c) { return sweep(sweep_, c); });
    add_argument(command, "sweep", sweep_.file, "The sweep's JSON file");
    add_out(command, sweep_.out, "DIR", "Its folder; what is already done there is kept");
    add_number(command, "--threads", sweep_.threads, 1, 1024,
               "For all its runs together; by default the usable cores");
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
  reserve_standard_streams();
  int status = 1;
  try {
    status = cli::CommandLine().run(argc, argv, populate);
  } catch (const ConfigError& error) {
    cli::print_notice(fmt::format("error: {}", error.what()));
    status = 2;
  } catch (const std::bad_alloc&) {
    cli::print_notice("error: out of memory");
  } catch (const std::exception& error) {
    cli::print_notice(fmt::format("error: {}", error.what()));
  }
  cli::drain_console();
  return status;
}

}  // namespace troupe

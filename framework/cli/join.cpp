#include "join.h"

#include <fmt/core.h>

#include "console.h"
#include "joining.h"
#include "machine.h"
#include "packet.h"
#include "plugins.h"
#include "signals.h"
#include "worker_config.h"

namespace troupe::cli {
namespace {

Address address_in(const ClusterArguments& arguments, bool needs_port) {
  const std::string& text = arguments.address.value();
  const std::optional<Address> address = Address::parse(text);
  if (!address)
    throw ConfigError(fmt::format("\"{}\" is not HOST:PORT, such as 127.0.0.1:4700", text));
  if (address->port == 0 && needs_port)
    throw ConfigError("workers cannot find port 0; name the learner's port");
  return *address;
}

Address address_of_learner(const ClusterArguments& arguments, const Experiment& experiment,
                           const Job& job) {
  const LearningKind& kind = kind_of(experiment);
  if (!kind.actors_act()) throw ConfigError("with actors.resident, there is no work for workers");
  if (job.learners() > 1 && kind.batch_grows(experiment.actors)) {
    throw ConfigError(
        "several learners need batches of one size, which workers would change; set "
        "actors.sync=async");
  }
  Address address = address_in(arguments, job.ranks().size > 1);
  if (address.port + job.learners() > 65536)
    throw ConfigError("each learner needs a port below 65536");
  address.port += job.learner();
  return address;
}

bool play_as_worker(const ClusterArguments& arguments, const Address& learner,
                    const Permits& permits, const Catalog& catalog) {
  handle_signals();
  const int actors =
      arguments.actors > 0 ? arguments.actors : std::min(usable_cores(), kMostActorsOfAWorker);
  const bool over =
      join_run({learner, arguments.certificates, actors, permits, arguments.wait_seconds}, catalog,
               {.notice = print_notice, .interrupted = [] { return received_signal() != 0; }});
  print_notice(over ? "the run is over" : "interrupted, and left the run");
  give_up_on_console();
  return over;
}

}  // namespace

std::optional<WorkerListener> start_listening(const ClusterArguments& arguments,
                                              const Experiment& experiment, const Job& job) {
  if (!arguments.address) return std::nullopt;
  const Address wanted = address_of_learner(arguments, experiment, job);
  WorkerListener listener{std::make_unique<Transport>(Party::learner, arguments.certificates),
                          worker_config_of(experiment), job.workers_of_learner(),
                          arguments.wait_seconds};
  const Address address = listener.transport->listen(wanted, print_notice);
  print_notice(
      fmt::format("listening for workers on {}{}", address.text(),
                  arguments.certificates ? "" : ", which without --certs must be your own"));
  return listener;
}

int join_own_job(const ClusterArguments& arguments, const Experiment& experiment, Catalog catalog,
                 const Job& job) {
  Address learner = address_of_learner(arguments, experiment, job);
  if (learner.host == "0.0.0.0" || learner.host == "::") learner.host = job.host_of_learner();
  worker_config_of(experiment);  // to refuse what the learner refuses, rather than wait for it
  for (const std::string& file : plugins_of(experiment)) load_plugin(file, catalog);
  // Even after a signal: a launcher would take a failure as its cue to kill the learner, which is
  // saving.
  play_as_worker(arguments, learner, permits_of(experiment), catalog);
  return 0;
}

int join_learner(const ClusterArguments& arguments, const Catalog& catalog) {
  survive_failed_writes();
  const bool over = play_as_worker(arguments, address_in(arguments, true),
                                   {arguments.modules, {std::filesystem::current_path()}}, catalog);
  return over ? 0 : 128 + received_signal();
}

}  // namespace troupe::cli

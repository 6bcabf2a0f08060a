#include <fmt/core.h>

#include "commands.h"
#include "dashboard.h"
#include "signals.h"

namespace troupe::cli {

int watch(const ViewArguments& arguments) {
  survive_failed_writes();
  Dashboard dashboard({arguments.runs.begin(), arguments.runs.end()});
  const HttpServer server{
      .host = arguments.host,
      .port = arguments.port,
      .token = arguments.is_public ? "" : random_name(),
      .page_at = [&](std::string_view path) { return dashboard.page_at(path); },
      .listening =
          [&](const std::string& url) {
            print_notice(fmt::format("showing {} run(s); Ctrl-C ends it", dashboard.run_count()));
            print_result(url + "\n");
          }};
  return 128 + server.serve();
}

}  // namespace troupe::cli

#include "certificates.h"
#include "commands.h"
#include "signals.h"

namespace troupe::cli {

int certs(const std::string& folder) {
  survive_failed_writes();
  if (folder.empty()) throw ConfigError("the folder's name is empty");
  write_certificates(folder);
  print_notice("give both ends --certs; a worker needs only ca.pem, worker.pem and worker.key");
  print_result(folder + "\n");
  return 0;
}

}  // namespace troupe::cli

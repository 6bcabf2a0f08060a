#include <fmt/core.h>

#include <cstdio>

#include "commands.h"
#include "predictor.h"

namespace troupe::cli {
namespace {

constexpr std::size_t kMaxLineBytes = 64 << 20;

/// Returns false at the end of the input. Of a line over the limit it keeps one byte too many.
bool read_line(std::string& line) {
  line.clear();
  int c = 0;
  while ((c = getchar_unlocked()) != EOF && c != '\n') {
    if (line.size() <= kMaxLineBytes) line += static_cast<char>(c);
  }
  return c != EOF || !line.empty();
}

}  // namespace

int predict(const PlayArguments& arguments, const Catalog& catalog) {
  const TrainedRun run =
      TrainedRun::load(arguments, catalog, {.notice = print_notice, .plays = false});
  Predictor predictor(
      run, {arguments.sample, arguments.temperature, arguments.probabilities, arguments.seed},
      print_notice);
  // A bad line is answered too, so that a caller who waits for each answer stays in step.
  int status = 0;
  std::string line;
  for (std::int64_t number = 1; read_line(line); ++number) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    try {
      if (line.size() > kMaxLineBytes) throw ConfigError("it is over the limit of 64 MiB");
      print_result(predictor.answer(line) + "\n");
    } catch (const ConfigError& error) {
      print_notice(fmt::format("error: line {}: {}", number, error.what()));
      print_result(error_line(error.what()) + "\n");
      status = 2;
    }
  }
  return status;
}

}  // namespace troupe::cli

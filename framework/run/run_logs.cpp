#include "run_logs.h"

#include <fcntl.h>

#include "log_line.h"
#include "run_folder.h"

namespace troupe {

KeptLog::KeptLog(const Folder& folder, const char* name, std::int64_t until_steps)
    : lines(folder.read(name).value_or("")) {
  std::optional<std::size_t> first_past;
  const std::size_t whole = read_log_lines(lines, [&](const LogLine& line) {
    if (line.steps > until_steps) {
      first_past = first_past.value_or(line.begin);
    } else if (line.steps >= steps || !first_past) {
      first_past.reset();
      steps = line.steps;
      seconds = line.seconds;
    }
  });
  lines.resize(first_past.value_or(whole));
}

RunLogs::RunLogs(Folder folder, const std::string& config, std::int64_t steps)
    : folder_(std::move(folder)),
      metrics_{kMetricsFile},
      evaluations_{kEvaluationsFile},
      variables_{kVariablesFile} {
  const auto cut = [&](Log& log) {
    KeptLog kept(folder_, log.name, steps);
    if (&log == &metrics_ || folder_.has(log.name)) {
      log.file = folder_.open(log.name, O_WRONLY | O_CREAT | O_APPEND);
      log.file->truncate(kept.lines.size());
    }
    return kept;
  };
  const KeptLog metrics = cut(metrics_), evaluations = cut(evaluations_),
                variables = cut(variables_);
  try {
    events_.emplace(folder_, config, metrics.seconds);
    events_->add(metrics.lines);
    events_->add(evaluations.lines, kEvaluationPrefix);
    events_->add(variables.lines);
  } catch (const Error&) {
    events_.reset();
  }
}

void RunLogs::add_evaluation(const std::string& line) {
  add(evaluations_, line, kEvaluationPrefix);
}

void RunLogs::add(Log& log, const std::string& line, const char* prefix) {
  constexpr std::size_t kMostUnwritten = 64 << 20;
  log.unwritten += line;
  try {
    if (events_) events_->add(line, prefix);
  } catch (const Error&) {
    events_.reset();
  }
  try {
    flush(log);
  } catch (const Error&) {
    if (log.unwritten.size() > kMostUnwritten) throw;
  }
}

void RunLogs::flush(Log& log) {
  if (log.unwritten.empty()) return;
  if (!log.file) log.file = folder_.open(log.name, O_WRONLY | O_CREAT | O_APPEND);
  const std::size_t before = log.file->size();
  try {
    log.file->write(log.unwritten);
  } catch (const Error&) {
    log.unwritten.erase(0, log.file->size() - before);
    throw;
  }
  log.unwritten.clear();
}

void RunLogs::sync() {
  for (Log* log : {&metrics_, &evaluations_, &variables_}) {
    flush(*log);
    if (log->file) log->file->sync();
  }
}

}  // namespace troupe

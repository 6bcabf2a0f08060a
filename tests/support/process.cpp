#include "support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "troupe/error.h"

namespace troupe::test {

Path source_path(const std::string& relative) { return Path(TROUPE_SOURCE_DIR) / relative; }

std::string read_file(const Path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

void write_file(const Path& path, const std::string& content) {
  std::ofstream(path, std::ios::binary) << content;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "troupe-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot make a temporary folder");
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string built(const std::string& relative) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
}

Process::Process(const Arguments& arguments, const std::string& input, const std::string& program) {
  write_file(streams_ / "in", input);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 0, (streams_ / "in").c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, 1, (streams_ / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&files, 2, (streams_ / "err").c_str(), O_WRONLY | O_CREAT, 0600);

  Arguments all{built(program)};
  all.insert(all.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers;
  for (std::string& argument : all) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  const int error = posix_spawn(&id_, pointers[0], &files, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw Error("cannot start " + all[0]);
}

Process::~Process() {
  if (id_ == 0) return;
  signal(SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Process::signal(int number) const {
  if (id_ != 0) kill(id_, number);
}

Finished Process::wait() {
  int status = 0;
  if (!eventually([&] { return waitpid(id_, &status, WNOHANG) == id_; })) {
    throw Error("troupe did not end; it printed: " + read_file(streams_ / "err"));
  }
  id_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(streams_ / "out"),
          read_file(streams_ / "err")};
}

Arguments train_arguments(const std::string& run, const std::string& env, const std::string& agent,
                          const Arguments& settings) {
  write_file(run + ".json", R"({"env": {"id": ")" + env + R"("}, "agent": {"type": ")" + agent +
                                R"("}, "stop": {"steps": 1e9}})");
  Arguments arguments{"train", run + ".json", "--out", run};
  for (const std::string& setting : settings) arguments.insert(arguments.end(), {"--set", setting});
  return arguments;
}

}  // namespace troupe::test

#include "files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <utility>

#include "troupe/error.h"

namespace troupe {

namespace {

Folder made_folder_of(const Path& file) {
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  make_folders(folder);
  return Folder(folder);
}

}  // namespace

File::File(const Path& path, int flags, unsigned mode) : File(AT_FDCWD, path, path, flags, mode) {}

File::File(int folder, const Path& name, Path shown, int flags, unsigned mode)
    : path_(std::move(shown)),
      descriptor_(::openat(folder, name.c_str(), flags | O_CLOEXEC, mode)) {
  check(descriptor() >= 0, "open");
}

void File::check(bool succeeded, const char* action, const Path& inner) const {
  if (succeeded) return;
  const int cause = errno;
  throw Error(fmt::format("cannot {} {}: {}{}", action,
                          (inner.empty() ? path_ : path_ / inner).string(),
                          cause == ENOSPC || cause == EDQUOT ? "the disk is full: " : "",
                          std::generic_category().message(cause)));
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor(), bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR, "write");
    if (written > 0) bytes.remove_prefix(written);
  }
}

void File::truncate(std::size_t size) {
  check(::ftruncate(descriptor(), static_cast<off_t>(size)) == 0, "shorten");
}

// Some file systems cannot sync a folder, and say so with EINVAL.
void File::sync() { check(::fsync(descriptor()) == 0 || errno == EINVAL, "write"); }

std::size_t File::size() const {
  const off_t size = ::lseek(descriptor(), 0, SEEK_END);
  check(size >= 0, "read");
  return size;
}

std::string File::read_at(std::size_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  for (std::size_t done = 0; done < size;) {
    const ssize_t count =
        ::pread(descriptor(), &bytes[done], size - done, static_cast<off_t>(offset + done));
    check(count >= 0 || errno == EINTR, "read");
    if (count == 0) return bytes.substr(0, done);
    if (count > 0) done += count;
  }
  return bytes;
}

void make_folders(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw Error(fmt::format("cannot create {}: {}", path.string(), error.message()));
}

const int Folder::kFlags = O_PATH | O_DIRECTORY;

Folder::Folder(const Path& path) : Folder(File(path, kFlags)) {}

Path Folder::location() const {
  return std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", folder_->descriptor()));
}

bool Folder::has(const Path& name) const {
  struct stat status {};
  const bool found = ::fstatat(folder_->descriptor(), name.c_str(), &status, 0) == 0;
  folder_->check(found || errno == ENOENT || errno == ENOTDIR, "look for", name);
  return found;
}

File Folder::open(const Path& name, int flags) const {
  return {folder_->descriptor(), name, path() / name, flags};
}

std::optional<std::string> Folder::read(const Path& name) const {
  return has(name) ? std::optional(open(name, O_RDONLY).read_all()) : std::nullopt;
}

std::vector<std::string> Folder::list(const Path& name) const {
  std::vector<std::string> names;
  std::error_code no_folder;
  const Path inner = fmt::format("/proc/self/fd/{}", folder_->descriptor()) / name;
  for (const auto& entry : std::filesystem::directory_iterator(inner, no_folder))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

void Folder::make(const Path& name) const {
  folder_->check(::mkdirat(folder_->descriptor(), name.c_str(), 0777) == 0 || errno == EEXIST,
                 "create", name);
}

void Folder::remove(const Path& name) const { ::unlinkat(folder_->descriptor(), name.c_str(), 0); }

void Folder::move(const Path& from, const Path& to, bool sync) const {
  const int folder = folder_->descriptor();
  folder_->check(::renameat(folder, from.c_str(), folder, to.c_str()) == 0, "write", to);
  if (sync) open("." / to.parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

Path Folder::write_partial(const Path& name, std::span<const std::string_view> pieces) const {
  Path partial = name.string() + ".partial";
  try {
    File file = open(partial, O_WRONLY | O_CREAT | O_TRUNC);
    for (const std::string_view piece : pieces) file.write(piece);
    file.sync();
  } catch (const Error&) {
    remove(partial);
    throw;
  }
  return partial;
}

void Folder::replace(const Path& name, std::string_view content) const {
  if (read(name) != content) move(write_partial(name, {&content, 1}), name);
}

bool FolderLock::try_lock(const Folder& folder, bool make_file) {
  if (!folder_) {
    File opened = folder.open(".", O_RDONLY | O_DIRECTORY);
    if (::flock(opened.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
    folder_ = std::move(opened);
  }
  if (file_ || !(make_file || folder.has(kLockFile))) return true;
  File opened = folder.open(kLockFile, O_WRONLY | O_CREAT);
  const struct flock whole { .l_type = F_WRLCK };
  const bool locked = ::fcntl(opened.descriptor(), F_OFD_SETLK, &whole) == 0;
  opened.check(locked || errno == EAGAIN || errno == EACCES, "lock");
  if (locked) file_ = std::move(opened);
  return locked;
}

std::string random_name() {
  std::random_device device("/dev/urandom");
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);  // takes the lowest free number
  }
}

OutputFile::OutputFile(const Path& path)
    : folder_(made_folder_of(path)),
      name_(path.filename()),
      partial_(".troupe-" + random_name() + ".partial") {
  File::operator=(folder_.open(partial_, O_WRONLY | O_CREAT | O_EXCL | O_APPEND));
  path_ = path;  // for messages
}

void OutputFile::publish() {
  sync();
  folder_.move(partial_, name_);
}

void require_replaceable(const Path& path, std::string_view signature) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!path.has_filename() || (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))) {
    throw ConfigError(fmt::format("\"{}\" is not the name of a file", path.string()));
  }
  if (fs::exists(path, ignored)) {
    const std::string start = File(path, O_RDONLY).read_at(0, signature.size());
    const auto fits = [](char wanted, char found) { return wanted == '?' || wanted == found; };
    if (!std::ranges::equal(signature.substr(0, start.size()), start, fits)) {
      throw ConfigError(path.string() + " exists and is another kind of file; choose another name");
    }
  }
}

void write_output(const Path& path, std::string_view content, std::string_view signature) {
  require_replaceable(path, signature);
  OutputFile file(path);
  file.write(content);
  file.publish();
}

}  // namespace troupe

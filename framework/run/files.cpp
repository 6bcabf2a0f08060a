#include "files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "troupe/error.h"

namespace troupe {

File::File(Path path, int flags, unsigned mode)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  check(descriptor_ >= 0, "open");
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::check(bool succeeded, const char* action) const {
  if (succeeded) return;
  const int cause = errno;
  throw Error(fmt::format("cannot {} {}: {}{}", action, path_.string(),
                          cause == ENOSPC || cause == EDQUOT ? "the disk is full: " : "",
                          std::generic_category().message(cause)));
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR, "write");
    if (written > 0) bytes.remove_prefix(written);
  }
}

void File::truncate(std::size_t size) {
  check(::ftruncate(descriptor_, static_cast<off_t>(size)) == 0, "shorten");
}

// Some file systems cannot sync a folder, and say so with EINVAL.
void File::sync() { check(::fsync(descriptor_) == 0 || errno == EINVAL, "write"); }

bool File::try_lock() {
  const bool locked = ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
  check(locked || errno == EWOULDBLOCK, "lock");
  return locked;
}

std::size_t File::size() const {
  const off_t size = ::lseek(descriptor_, 0, SEEK_END);
  check(size >= 0, "read");
  return size;
}

std::string File::read_at(std::size_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  for (std::size_t done = 0; done < size;) {
    const ssize_t count =
        ::pread(descriptor_, &bytes[done], size - done, static_cast<off_t>(offset + done));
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

Path write_partial(const Path& path, std::span<const std::string_view> pieces) {
  Path partial = path.string() + ".partial";
  try {
    File file(partial, O_WRONLY | O_CREAT | O_TRUNC);
    for (const std::string_view piece : pieces) file.write(piece);
    file.sync();
  } catch (const Error&) {
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    throw;
  }
  return partial;
}

void move_file(const Path& from, const Path& to) {
  std::error_code error;
  std::filesystem::rename(from, to, error);
  if (error) throw Error(fmt::format("cannot write {}: {}", to.string(), error.message()));
  File(std::filesystem::absolute(to).parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

void replace_file(const Path& path, std::string_view content) {
  move_file(write_partial(path, {&content, 1}), path);
}

void require_replaceable(const Path& path, std::string_view signature) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!path.has_filename() || (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))) {
    throw ConfigError(fmt::format("\"{}\" is not the name of a file", path.string()));
  }
  if (fs::exists(path, ignored)) {
    const std::string start = File(path, O_RDONLY).read_at(0, signature.size());
    if (!signature.starts_with(start)) {
      throw ConfigError(path.string() + " exists and is another kind of file; choose another name");
    }
  }
}

void write_output(const Path& path, std::string_view content, std::string_view signature) {
  require_replaceable(path, signature);
  make_folders(std::filesystem::absolute(path).parent_path());
  replace_file(path, content);
}

}  // namespace troupe

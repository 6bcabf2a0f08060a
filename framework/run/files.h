// Files that survive a crash. Every failure throws `Error` with the path and the system's reason.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace troupe {

using Path = std::filesystem::path;

/// An open file or folder.
class File {
 public:
  File() = default;
  /// `flags` and `mode` are those of open(2).
  File(Path path, int flags, unsigned mode = 0666);
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  void write(std::string_view bytes);
  void truncate(std::size_t size);
  /// Returns once what was written is on the disk.
  void sync();
  /// Takes an exclusive lock that lasts until the file is closed or the process dies. Returns false
  /// if another holds it.
  bool try_lock();
  std::size_t size() const;
  /// Gives less only at the end of the file.
  std::string read_at(std::size_t offset, std::size_t size) const;
  std::string read_all() const { return read_at(0, size()); }

 private:
  void check(bool succeeded, const char* action) const;

  Path path_;
  int descriptor_ = -1;
};

void make_folders(const Path& path);
/// Writes the pieces to a temporary file beside `path`, syncs it, and gives that file's path.
Path write_partial(const Path& path, std::span<const std::string_view> pieces);
/// Renames, replacing `to`, and syncs the folder.
void move_file(const Path& from, const Path& to);
/// Afterwards, or after a crash, `path` holds all of its old content or all of the new.
void replace_file(const Path& path, std::string_view content);

/// For a file that the user named. Throws `ConfigError` if it exists and is of another kind, which
/// is one that does not start with `signature`.
void require_replaceable(const Path& path, std::string_view signature);
/// Checks that, and makes the file's folder.
void write_output(const Path& path, std::string_view content, std::string_view signature);

}  // namespace troupe

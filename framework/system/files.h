// Files that survive a crash. Every failure throws `Error` with the path and the system's reason.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "descriptor.h"

namespace troupe {

using Path = std::filesystem::path;

/// An open file.
class File {
 public:
  File() = default;
  /// `flags` and `mode` are those of open(2).
  File(const Path& path, int flags, unsigned mode = 0666);

  const Path& path() const { return path_; }
  int descriptor() const { return descriptor_.get(); }
  void write(std::string_view bytes);
  void truncate(std::size_t size);
  /// Returns once what was written is on the disk.
  void sync();
  std::size_t size() const;
  /// Gives less only at the end of the file.
  std::string read_at(std::size_t offset, std::size_t size) const;
  std::string read_all() const { return read_at(0, size()); }

 private:
  friend class Folder;
  friend class FolderLock;
  friend class OutputFile;

  File(int folder, const Path& name, Path shown, int flags, unsigned mode = 0666);
  void check(bool succeeded, const char* action, const Path& inner = {}) const;

  Path path_;
  Descriptor descriptor_;
};

/// An open folder. Names are relative to it even if it is moved, and may have several parts. Copies
/// share the handle.
class Folder {
 public:
  explicit Folder(const Path& path);

  /// The path with which it was opened, for messages.
  const Path& path() const { return folder_->path_; }
  /// Its absolute path now, for other processes.
  Path location() const;
  Folder inner(const Path& name) const { return Folder(open(name, kFlags)); }

  bool has(const Path& name) const;
  File open(const Path& name, int flags) const;
  /// Unset if there is no such file.
  std::optional<std::string> read(const Path& name) const;
  /// The names within a folder, sorted; none if it does not exist.
  std::vector<std::string> list(const Path& name) const;

  /// Makes a folder, unless it exists.
  void make(const Path& name) const;
  /// Removes a file, if it exists and can be.
  void remove(const Path& name) const;
  /// Renames, replacing `to`. With `sync`, returns once that is on the disk.
  void move(const Path& from, const Path& to, bool sync = true) const;
  /// Writes the pieces to NAME.partial, syncs it, and gives that name. Hold the folder's lock.
  Path write_partial(const Path& name, std::span<const std::string_view> pieces) const;
  /// Afterwards, or after a crash, the file holds all of its old content or all of the new. It is
  /// left alone if the two are the same. Hold the folder's lock.
  void replace(const Path& name, std::string_view content) const;

 private:
  static const int kFlags;
  explicit Folder(File folder) : folder_(std::make_shared<File>(std::move(folder))) {}

  std::shared_ptr<const File> folder_;
};

constexpr const char* kLockFile = ".lock";

/// Makes this the one writer of a run or a sweep, until it is destroyed or the process dies.
///
/// It locks the file `kLockFile`, which other machines see on a network file system. It locks the
/// folder itself too, which holds on this machine where that file is missing.
class FolderLock {
 public:
  /// Returns false if another holds the lock. Call it again to make a lock file that was left out.
  bool try_lock(const Folder& folder, bool make_file = true);
  bool has_file() const { return file_.has_value(); }

 private:
  std::optional<File> folder_, file_;
};

void make_folders(const Path& path);
/// 32 hexadecimal digits that nobody can guess.
std::string random_name();
/// Opens /dev/null in the place of any closed standard stream. Otherwise the next file to be opened
/// would take its number, and messages with it.
void reserve_standard_streams();

/// A file that the user has named. It appears only once it is whole, and until then has a hidden
/// name that no other process has.
class OutputFile : public File {
 public:
  explicit OutputFile(const Path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { discard(); }

  void publish();
  void discard() { folder_.remove(partial_); }

 private:
  Folder folder_;
  Path name_, partial_;
};

/// For a file that the user named. Throws `ConfigError` if it exists and is of another kind, which
/// is one that does not start with `signature`. A "?" in that stands for any byte.
void require_replaceable(const Path& path, std::string_view signature);
/// Checks `require_replaceable`, makes the file's folder, and writes the file.
void write_output(const Path& path, std::string_view content, std::string_view signature = "");

}  // namespace troupe

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "files.h"

namespace troupe {

/// Unset unless the path is a plain file. It follows no link, which could lead out of the run.
std::optional<File> open_plain_file(const Path& path);

/// One metric over a run, in bounded memory. As the log grows, each point averages more lines.
class Track {
 public:
  static constexpr std::size_t kMostPoints = 512;
  struct Point {
    double steps = 0, seconds = 0, value = 0;
  };

  void add(const Point& point);
  std::vector<Point> points() const;
  const Point& last() const { return last_; }

 private:
  std::vector<Point> sums_;  ///< Each sums `stride_` lines, but the last only `filled_`.
  double stride_ = 1, filled_ = 1;
  Point last_;
};

/// Follows a log as it grows, and starts over if a resume has cut it back.
class LogTail {
 public:
  static constexpr std::size_t kMostTracks = 256;

  explicit LogTail(Path path) : path_(std::move(path)) {}

  /// Reads what is new. Returns whether anything has changed.
  bool catch_up();
  const std::map<std::string, Track, std::less<>>& tracks() const { return tracks_; }

 private:
  std::size_t add_lines(std::string_view text);

  Path path_;
  std::size_t offset_ = 0;
  std::string before_offset_;
  std::map<std::string, Track, std::less<>> tracks_;
};

}  // namespace troupe

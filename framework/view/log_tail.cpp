#include "log_tail.h"

#include <fcntl.h>

#include <cmath>

#include "log_line.h"

namespace troupe {
namespace {

Track::Point operator+(const Track::Point& a, const Track::Point& b) {
  return {a.steps + b.steps, a.seconds + b.seconds, a.value + b.value};
}

}  // namespace

std::optional<File> open_plain_file(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(std::filesystem::symlink_status(path, ignored)))
    return std::nullopt;
  return File(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
}

void Track::add(const Point& point) {
  last_ = point;
  if (filled_ == stride_) {
    if (sums_.size() == kMostPoints) {
      for (std::size_t i = 0; i < kMostPoints / 2; ++i) sums_[i] = sums_[2 * i] + sums_[2 * i + 1];
      sums_.resize(kMostPoints / 2);
      stride_ *= 2;
    }
    sums_.emplace_back();
    filled_ = 0;
  }
  sums_.back() = sums_.back() + point;
  ++filled_;
}

std::vector<Track::Point> Track::points() const {
  std::vector<Point> means;
  for (const Point& sum : sums_) {
    const double count = &sum == &sums_.back() ? filled_ : stride_;
    means.push_back({sum.steps / count, sum.seconds / count, sum.value / count});
  }
  return means;
}

bool LogTail::catch_up() {
  constexpr std::size_t kPiece = 1 << 20, kRemembered = 1024;
  const std::optional<File> file = open_plain_file(path_);
  const std::size_t known = offset_;
  const bool rewritten =
      known > 0 && (!file || file->read_at(known - before_offset_.size(), before_offset_.size()) !=
                                 before_offset_);
  if (rewritten) *this = LogTail(path_);
  for (const std::size_t end = file ? file->size() : 0; offset_ < end;) {
    const std::string text = file->read_at(offset_, std::min(kPiece, end - offset_));
    std::size_t used = add_lines(text);
    if (used == 0 && text.size() < kPiece) break;  // the last line is half written
    if (used == 0) used = kPiece;                  // no line of ours is so long
    offset_ += used;
    before_offset_ = text.substr(used - std::min(used, kRemembered), std::min(used, kRemembered));
  }
  return rewritten || offset_ != known;
}

std::size_t LogTail::add_lines(std::string_view text) {
  std::vector<decltype(tracks_)::iterator> by_place;  // most lines have the keys of the one before
  return read_log_lines(text, [&](const LogLine& line) {
    if (!(line.seconds >= 0 && line.seconds < 1e12)) return;
    by_place.resize(line.values.size(), tracks_.end());
    for (std::size_t i = 0; i < line.values.size(); ++i) {
      const auto& [key, value] = line.values[i];
      auto& track = by_place[i];
      if (!std::isfinite(static_cast<float>(value))) continue;
      if (track == tracks_.end() || track->first != key) track = tracks_.find(key);
      if (track == tracks_.end() && tracks_.size() == kMostTracks) continue;
      if (track == tracks_.end()) track = tracks_.emplace(key, Track()).first;
      track->second.add({static_cast<double>(line.steps), line.seconds, value});
    }
  });
}

}  // namespace troupe

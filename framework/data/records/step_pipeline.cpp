#include "step_pipeline.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <set>
#include <thread>

#include "shuffle_queue.h"
#include "wildcards.h"

namespace troupe {

DataSettings DataSettings::read(const Options& options, const EnvSetup& env, std::int64_t threads,
                                bool with_rewards) {
  DataSettings data{
      options.paths("files", "TFRecord files, plain or gzip; they may hold wildcards"),
      our_feature_names(env, with_rewards)};
  const Options features = options.section("features");
  for (auto& [ours, theirs] : data.features)
    theirs = features.text(ours, ours, "its name in the files");
  data.readers = options.integer("readers", 2, {1, 256}, "how many files are read at once");
  // Values are learned from each other, so a part of the data must not be out of sight for long.
  const auto fitting =
      static_cast<std::int64_t>((512 << 20) / row_bytes(StepReader::row_columns(env, true)));
  data.min_after_dequeue =
      options.integer("min_after_dequeue",
                      with_rewards ? std::min<std::int64_t>(fitting, 2'000'000) : 10'000, {0, 1e9},
                      "the steps that stay in the queue, to be mixed; with rewards, up to "
                      "2,000,000 or 512 MiB by default");
  data.capacity =
      options
          .optional_integer("capacity", {1, 2e9},
                            "the most steps in the queue; by default 1,024 above the least")
          .value_or(data.min_after_dequeue + 1024);
  if (data.capacity <= data.min_after_dequeue)
    options.refuse("capacity", "must be above data.min_after_dequeue");
  data.reproducible =
      options.flag("reproducible", false, "read in a fixed order, without threads") || threads == 1;
  return data;
}

std::vector<std::string> DataSettings::find_files() const {
  if (paths.empty() && !converted)
    throw ConfigError(
        "data.files or data.minari must name the recorded steps; troupe record makes some");
  std::vector<std::string> files;
  if (converted) files.push_back(converted());
  std::set<std::filesystem::path> known;
  for (const std::string& path : paths) {
    const std::vector<std::string> matches = expand_wildcards(path);
    if (matches.empty()) throw ConfigError("data.files: there is no file " + path);
    std::ranges::copy_if(matches, std::back_inserter(files), [&](const std::string& file) {
      return known.insert(std::filesystem::weakly_canonical(file)).second;
    });
  }
  return files;
}

/// One pass over the files.
class StepPipeline::Epoch {
 public:
  Epoch(const StepPipeline& pipeline, Random random)
      : pipeline_(&pipeline),
        settings_(&pipeline.settings_),
        files_(pipeline.files_),
        queue_(pipeline.row_bytes_,
               {static_cast<std::size_t>(settings_->capacity),
                static_cast<std::size_t>(settings_->min_after_dequeue), true},
               random.fork(0)),
        readers_(std::min<std::size_t>(settings_->readers, files_.size())),
        unfinished_(readers_.size()) {
    random.shuffle(std::span(files_));
    if (settings_->reproducible) return;
    try {
      for (Reader& reader : readers_) threads_.emplace_back([this, &reader] { run(reader); });
    } catch (const std::system_error& error) {
      queue_.cancel();
      throw Error(std::string("cannot start a thread for each of data.readers: ") + error.what());
    }
  }
  Epoch(const Epoch&) = delete;
  Epoch& operator=(const Epoch&) = delete;
  ~Epoch() { queue_.cancel(); }

  /// Gives fewer rows than fit only at the end.
  std::size_t take(std::span<std::byte> rows) {
    if (settings_->reproducible) return take_in_turns(rows);
    const std::size_t count = queue_.dequeue(rows);
    const std::lock_guard lock(failure_mutex_);
    if (failure_) std::rethrow_exception(failure_);
    return count;
  }

 private:
  struct Reader {
    std::optional<StepReader> file;
    std::vector<std::byte> rows;
    bool finished = false;
  };

  std::size_t rows_at_a_time() const {
    return std::clamp<std::size_t>((64 << 10) / pipeline_->row_bytes_, 1, 256);
  }

  /// Moves up to `count` rows into the queue, which the last reader to finish closes.
  void feed(Reader& reader, std::size_t count) {
    if (!reader.file) {
      const std::size_t index = next_file_++;
      reader.finished = index >= files_.size();
      if (reader.finished && --unfinished_ == 0) queue_.close();
      if (reader.finished) return;
      reader.file.emplace(files_[index], *pipeline_->env_, settings_->features,
                          settings_->discounting);
    }
    reader.rows.clear();
    if (reader.file->read(count, reader.rows) < count) reader.file.reset();
    reader.finished = !queue_.enqueue(reader.rows);
  }

  void run(Reader& reader) {
    try {
      while (!reader.finished) feed(reader, rows_at_a_time());
    } catch (...) {
      if (const std::lock_guard lock(failure_mutex_); !failure_)
        failure_ = std::current_exception();
      queue_.cancel();
    }
  }

  /// The queue is topped up only when no row may leave, so the order of the rows does not depend on
  /// how many are asked for at a time.
  std::size_t take_in_turns(std::span<std::byte> rows) {
    const std::size_t width = pipeline_->row_bytes_;
    const auto least = static_cast<std::size_t>(settings_->min_after_dequeue);
    std::size_t taken = 0;
    while (taken * width < rows.size()) {
      while (unfinished_ > 0 && queue_.size() <= least) {
        Reader& reader = readers_[turn_++ % readers_.size()];
        if (!reader.finished)
          feed(reader,
               std::min<std::size_t>(rows_at_a_time(), settings_->capacity - queue_.size()));
      }
      const std::size_t ready = queue_.size() - (unfinished_ > 0 ? least : 0);
      if (ready == 0) break;
      taken += queue_.dequeue(
          rows.subspan(taken * width, std::min(ready * width, rows.size() - taken * width)));
    }
    return taken;
  }

  const StepPipeline* pipeline_;
  const DataSettings* settings_;
  std::vector<std::string> files_;
  ShuffleQueue queue_;
  std::vector<Reader> readers_;
  std::atomic<std::size_t> next_file_ = 0;
  std::atomic<std::size_t> unfinished_;
  std::size_t turn_ = 0;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;  ///< Last, so that they end first.
};

StepPipeline::StepPipeline(const DataSettings& settings, const EnvSetup& env,
                           std::optional<std::int64_t> epochs, Random random, Position start)
    : settings_(settings),
      env_(&env),
      files_(settings.find_files()),
      epochs_(epochs),
      random_(random),
      row_bytes_(troupe::row_bytes(StepReader::row_columns(env, settings.discounting.has_value()))),
      position_(start) {
  Random digest(settings.readers);
  for (const std::int64_t number : {settings.min_after_dequeue, settings.capacity})
    digest = digest.fork(number);
  for (const std::string& file : files_) {
    std::error_code unknown;
    digest = digest.fork(std::filesystem::file_size(file, unknown));
  }
  position_.data = digest.bits();
  if (start.rows > 0 && start.data != position_.data)
    position_ = {start.epoch + 1, 0, position_.data};
}

StepPipeline::~StepPipeline() = default;

std::size_t StepPipeline::next(std::span<std::byte> batch, const std::atomic<bool>* halt) {
  std::size_t filled = 0;
  while (filled * row_bytes_ < batch.size() && (!epochs_ || position_.epoch < *epochs_)) {
    const std::span<std::byte> rest = batch.subspan(filled * row_bytes_);
    if (!epoch_) {
      epoch_ = std::make_unique<Epoch>(*this, random_.fork(position_.epoch));
      // After a resume, what was taken before is read again and passed over.
      for (std::size_t left = position_.rows; left > 0;) {
        if (halt != nullptr && halt->load()) return 0;
        const std::size_t passed =
            epoch_->take(rest.first(std::min(left * row_bytes_, rest.size())));
        left = passed == 0 ? 0 : left - passed;
      }
    }
    const std::size_t count = epoch_->take(rest);
    filled += count;
    position_.rows += static_cast<std::int64_t>(count);
    if (count * row_bytes_ == rest.size()) break;
    if (position_.rows == 0) throw Error("data.files hold no step with an action");
    epoch_.reset();
    position_ = {position_.epoch + 1, 0, position_.data};
  }
  return filled;
}

}  // namespace troupe

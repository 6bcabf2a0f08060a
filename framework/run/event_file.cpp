// The field numbers are those of TensorFlow's event.proto, summary.proto and tensor.proto.
#include "event_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <chrono>
#include <protozero/pbf_writer.hpp>

#include <nlohmann/json.hpp>
#include <numeric>
#include "log_line.h"
#include "tfrecord.h"

namespace troupe {
namespace {

using Proto = protozero::pbf_writer;

namespace event_proto {
enum { kWallTime = 1, kStep, kFileVersion, kSummary = 5, kSessionLog = 7, kStatus = 1, kStart = 1 };
}
namespace summary_proto {
enum { kValue = 1, kTag = 1, kSimpleValue, kHistogram = 5, kTensor = 8, kMetadata };
}

constexpr std::string_view kEventsPrefix = "events.out.tfevents.", kEventsSuffix = ".troupe";

template <class Fill>
void append_event(std::string& file, double time, std::int64_t step, Fill fill) {
  std::string bytes;
  Proto event(bytes);
  event.add_double(event_proto::kWallTime, time);
  event.add_int64(event_proto::kStep, step);
  fill(event);
  append_record(file, bytes);
}

/// TensorBoard reads Markdown, so this is indented as a block of code, which stays text.
void add_text(Proto& event, const std::string& tag, const std::string& text) {
  constexpr int kType = 1, kShape = 2, kStrings = 8, kIsString = 7, kPlugin = 1, kPluginName = 1;
  std::string block = "    ";
  for (const char c : text) block += c == '\n' ? "\n    " : std::string(1, c);
  Proto summary(event, event_proto::kSummary);
  Proto value(summary, summary_proto::kValue);
  value.add_string(summary_proto::kTag, tag);
  {
    Proto tensor(value, summary_proto::kTensor);
    tensor.add_enum(kType, kIsString);
    tensor.add_message(kShape, std::string());
    tensor.add_bytes(kStrings, block);
  }
  Proto metadata(value, summary_proto::kMetadata);
  Proto(metadata, kPlugin).add_string(kPluginName, "text");
}

void add_histograms(Proto& summary, std::string_view line) try {
  enum { kLow = 1, kHigh, kCount, kSum, kSumSquares, kLimits, kCounts };
  if (line.find(R"("histograms":)") == std::string_view::npos) return;
  const nlohmann::json all = nlohmann::json::parse(line).at("histograms");
  for (const auto& [tag, each] : all.items()) {
    const std::vector<double> counts = each.at("counts");
    const double low = each.at("low"), high = each.at("high"), sum = each.at("sum"),
                 squares = each.at("sum_squares");
    std::vector<double> limits;
    for (std::size_t i = 1; i <= counts.size(); ++i)
      limits.push_back(
          std::lerp(low, high, static_cast<double>(i) / static_cast<double>(counts.size())));
    Proto value(summary, summary_proto::kValue);
    value.add_string(summary_proto::kTag, tag);
    Proto histogram(value, summary_proto::kHistogram);
    for (const auto& [field, number] : {std::pair(kLow, low),
                                        {kHigh, high},
                                        {kCount, std::reduce(counts.begin(), counts.end())},
                                        {kSum, sum},
                                        {kSumSquares, squares}})
      histogram.add_double(field, number);
    histogram.add_packed_double(kLimits, limits.begin(), limits.end());
    histogram.add_packed_double(kCounts, counts.begin(), counts.end());
  }
} catch (const nlohmann::json::exception&) {  // a line that was edited loses only its histograms
}

}  // namespace

EventFile::EventFile(const Folder& folder, const std::string& config, double seconds) {
  const double now =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  start_time_ = now - seconds;
  for (const std::string& name : folder.list(".")) {
    if (!name.starts_with(kEventsPrefix) || !name.ends_with(kEventsSuffix)) continue;
    // A TensorBoard that is running would never get past the loss of the file that it reads.
    File earlier = folder.open(name, O_WRONLY | O_NOFOLLOW);
    earlier.size() == 0 ? folder.remove(name) : earlier.truncate(0);
  }
  // It moves on only to a later name, and forgets what it has read at the start of a session.
  file_ = folder.open(fmt::format("{}{:.3f}{}", kEventsPrefix, now, kEventsSuffix),
                      O_WRONLY | O_CREAT | O_TRUNC);
  std::string records;
  append_event(records, start_time_, 0,
               [](Proto& event) { event.add_string(event_proto::kFileVersion, "brain.Event:2"); });
  append_event(records, start_time_, 0, [](Proto& event) {
    Proto(event, event_proto::kSessionLog).add_enum(event_proto::kStatus, event_proto::kStart);
  });
  append_event(records, start_time_, 0, [&](Proto& event) { add_text(event, "config", config); });
  file_.write(records);
}

void EventFile::add(std::string_view lines, const std::string& prefix) {
  std::string records;
  read_log_lines(lines, [&](const LogLine& line) {
    append_event(records, start_time_ + line.seconds, line.steps, [&](Proto& event) {
      Proto summary(event, event_proto::kSummary);
      for (const auto& [key, number] : line.values) {
        Proto value(summary, summary_proto::kValue);
        value.add_string(summary_proto::kTag, prefix + std::string(key));
        value.add_float(summary_proto::kSimpleValue, static_cast<float>(number));
      }
      add_histograms(summary, line.text);
    });
    if (records.size() > 1 << 20) file_.write(std::exchange(records, {}));
  });
  file_.write(records);
}

}  // namespace troupe

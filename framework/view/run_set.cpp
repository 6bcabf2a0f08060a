#include "run_set.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "run_folder.h"
#include "text.h"

namespace troupe {
namespace {

namespace fs = std::filesystem;

/// A folder of experiments may have a config.json too, but no metrics.
bool is_viewable(const Path& folder) {
  std::error_code ignored;
  return RunReader::holds_run(folder) && (fs::exists(folder / kMetricsFile, ignored) ||
                                          fs::exists(folder / "checkpoints", ignored));
}

void find_runs(const Path& folder, int levels, std::vector<Path>& found) {
  if (is_viewable(folder)) return found.push_back(folder);
  std::set<Path> inner;
  std::error_code error, ignored;
  for (fs::directory_iterator entry(folder, error), end; levels > 0 && !error && entry != end;
       entry.increment(error)) {
    const bool hidden = entry->path().filename().string().starts_with('.');
    if (!hidden && !entry->is_symlink(ignored) && entry->is_directory(ignored))
      inner.insert(*entry);
  }
  for (const Path& each : inner) find_runs(each, levels - 1, found);
}

std::vector<Path> runs_at(const Path& path) {
  std::vector<Path> found;
  find_runs(path, 3, found);
  return found;
}

/// Empty if there is no such file.
std::string small_file(const Path& path) {
  const std::optional<File> file = open_plain_file(path);
  return file ? file->read_at(0, std::min<std::size_t>(file->size(), 1 << 20)) : "";
}

Json object_in(const std::string& text, const char* file) {
  try {
    Json json = text.empty() ? Json::object() : parse_json(text);
    if (!json.is_object()) throw ConfigError("it is not a JSON object");
    return json;
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("{}: {}", file, error.what()));
  }
}

void flatten_config(const Json& section, const std::string& prefix,
                    std::map<std::string, std::string>& into) {
  for (auto member = section.begin(); member != section.end(); ++member) {
    const std::string key = prefix + member.key();
    if (key == "env.hello") continue;  // nobody chose it
    if (member->is_object()) {
      flatten_config(*member, key + ".", into);
    } else {
      into[key] = member->dump();
    }
  }
}

/// Runs of one config are different experiments if they began from other weights or ran other code.
void add_provenance(const Provenance& provenance, std::map<std::string, std::string>& config) {
  if (const auto& from = provenance.from) {
    config["from"] = json_text(from->run);
    config["from.steps"] = std::to_string(from->steps);
  }
  for (const auto& [name, code] : provenance.code) config[name] = json_text(code.digest);
}

bool is_recent(const Path& path) {
  std::error_code error;
  const fs::file_time_type written = fs::last_write_time(path, error);
  return !error && fs::file_time_type::clock::now() - written < std::chrono::seconds(10);
}

/// It ends between characters.
std::string common_start(const std::vector<std::string>& texts) {
  const auto& [least, most] = std::ranges::minmax(texts);
  std::size_t size = std::ranges::mismatch(least, most).in1 - least.begin();
  while (size > 0 && (most[size] & 0xc0) == 0x80) --size;
  return least.substr(0, size);
}

std::string value_in(const RunGroup& group, const std::string& key) {
  const auto& config = group.runs.front()->config;
  return config.contains(key) ? config.at(key) : "";
}

std::string describe_settings(const RunGroup& group, const std::vector<std::string>& keys) {
  const auto last_part = [](const std::string& key) { return key.substr(key.rfind('.') + 1); };
  std::vector<std::string> settings;
  for (const std::string& key : keys) {
    std::string value = value_in(group, key);
    std::erase(value, '"');
    const bool ambiguous = std::ranges::count(keys, last_part(key), last_part) > 1;
    if (!value.empty()) settings.push_back((ambiguous ? key : last_part(key)) + "=" + value);
  }
  const std::string text = join(settings);
  return text.size() <= 72 ? text : "";
}

}  // namespace

ViewedRun::ViewedRun(std::size_t number, const Path& path)
    : id(number),
      folder(path),
      metrics(path / kMetricsFile),
      evaluations(path / kEvaluationsFile) {}

bool ViewedRun::refresh() {
  bool changed = false;
  problem.clear();
  const auto attempt = [&](auto read) {
    try {
      read();
    } catch (const Error& error) {
      problem = error.what();
    }
  };
  attempt([&] { changed |= metrics.catch_up(); });
  attempt([&] { changed |= evaluations.catch_up(); });
  attempt([&] { status = object_in(small_file(folder / kStatusFile), kStatusFile); });
  attempt([&] { summary = object_in(small_file(folder / kSummaryFile), kSummaryFile); });
  attempt([&] {
    const std::string text = small_file(folder / kConfigFile);
    if (text.empty()) throw Error("config.json is gone, empty or a link");
    const std::string provenance = small_file(folder / kProvenanceFile);
    if (text + provenance == config_text_) return;
    const Json json = object_in(text, kConfigFile);
    config.clear();
    flatten_config(json, "", config);
    config_text_ = text + provenance;
    changed = true;
    if (!provenance.empty()) add_provenance(Provenance::parse(provenance), config);
  });
  const Json reason = summary.value("stop_reason", Json());
  const bool stirs = is_recent(folder / kStatusFile) || is_recent(folder / kConfigFile);
  const bool had_finished = has_finished();
  state = reason.is_string() ? reason.get<std::string>() : stirs ? "running" : "stalled";
  return changed || had_finished != has_finished();
}

bool ViewedRun::has_finished() const {
  return state != "running" && state != "stalled" && state != "signal" && state != "error";
}

RunSet::RunSet(std::vector<Path> paths) : paths_(std::move(paths)) {
  std::size_t count = 0;
  for (const Path& path : paths_) {
    const std::size_t here = runs_at(path).size();
    count += here;
    if (here > 0) continue;
    std::error_code ignored;
    throw ConfigError(fs::exists(path, ignored)
                          ? path.string() + " is not a run folder, and holds none"
                          : "there is no run folder " + path.string());
  }
  if (count > kMostRuns)
    throw ConfigError(fmt::format("{} runs are over the limit of {}", count, kMostRuns));
  refresh();
}

void RunSet::refresh() {
  const std::size_t known = runs_.size();
  for (const Path& path : paths_) {
    for (const Path& folder : runs_at(path)) {
      std::error_code gone;
      const Path whole = fs::canonical(folder, gone);
      if (gone || runs_.size() == kMostRuns || !ids_.try_emplace(whole, runs_.size()).second)
        continue;
      runs_.emplace_back(runs_.size(), whole);
    }
  }
  bool changed = runs_.size() > known;
  if (changed) name_runs();
  for (ViewedRun& run : runs_) changed |= run.refresh();
  if (!changed) return;
  ++revision_;
  form_groups();
}

void RunSet::name_runs() {
  std::vector<std::string> folders;
  folders.reserve(runs_.size());
  for (const ViewedRun& run : runs_) folders.push_back(run.folder);
  const std::size_t shared = common_start(folders).rfind('/') + 1;
  for (ViewedRun& run : runs_) run.name = folders[run.id].substr(shared);
}

void RunSet::form_groups() {
  groups_.clear();
  std::map<std::string, std::size_t> by_config, repeats;
  std::set<std::string> keys;
  for (const ViewedRun& run : runs_) {
    std::string identity = run.config.empty() ? run.name : "";
    for (const auto& [key, value] : run.config) {
      if (key != "seed") identity += *keys.insert(key).first + "=" + value + "\n";
    }
    // A seed that is there already is a repeat or a copy, and no further sample.
    if (run.config.contains("seed"))
      identity += std::to_string(repeats[identity + run.config.at("seed")]++);
    const auto [found, is_new] = by_config.try_emplace(identity, groups_.size());
    (is_new ? groups_.emplace_back() : groups_[found->second]).runs.push_back(&run);
  }
  differing_keys_.clear();
  for (const std::string& key : keys) {
    const auto differs = [&](const RunGroup& group) {
      return value_in(group, key) != value_in(groups_[0], key);
    };
    if (std::ranges::any_of(groups_, differs)) differing_keys_.push_back(key);
  }
  for (RunGroup& group : groups_) {
    std::vector<std::string> names;
    for (const ViewedRun* run : group.runs) names.push_back(run->name);
    const std::string start = common_start(names);
    group.name = names.size() == 1 ? start : start.empty() ? names[0] + ", ..." : start + "*";
    group.detail = describe_settings(group, differing_keys_);
  }
}

}  // namespace troupe

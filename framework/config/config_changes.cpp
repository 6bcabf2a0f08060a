#include "config_changes.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "special_options.h"

namespace troupe {
namespace {

Json::json_pointer pointer_to(const std::string& path) {
  std::string pointer = "/";
  for (const char c : path)
    pointer += c == '.' ? "/" : c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
  return Json::json_pointer(pointer);
}

struct Comparison {
  void compare(const Json& before, const Json& after, const std::string& path) {
    const std::string prefix = path.empty() ? "" : path + ".";
    if (before.is_object() && after.is_object()) {
      for (const auto& [key, value] : before.items()) {
        after.contains(key) ? compare(value, after[key], prefix + key)
                            : paths.push_back(prefix + key);
      }
      for (const auto& [key, value] : after.items()) {
        if (!before.contains(key)) note_added(value, prefix + key);
      }
    } else if (before.is_array() && after.is_array() && before.size() == after.size()) {
      for (std::size_t i = 0; i < before.size(); ++i)
        compare(before[i], after[i], prefix + std::to_string(i));
    } else if (before != after) {
      paths.push_back(path);
    }
  }

  void note_added(const Json& value, const std::string& path) {
    const auto option = std::ranges::find(options, path, &Declaration::path);
    const auto lies_within = [&](const Declaration& each) {
      return each.path.starts_with(path + ".");
    };
    if (option == options.end() && std::ranges::any_of(options, lies_within)) {
      compare(Json::object(), value, path);
    } else if (option == options.end() || option->fallback.empty() ||
               parse_json(option->fallback) != value) {
      paths.push_back(path);
    }
  }

  const std::vector<Declaration>& options;
  std::vector<std::string> paths;
};

}  // namespace

std::vector<std::string> differences(const Json& config, const Json& later,
                                     const std::vector<Declaration>& options) {
  Comparison comparison{options};
  comparison.compare(config, later, "");
  return comparison.paths;
}

std::vector<std::string> chosen_first(std::vector<std::string> paths, const Json& config,
                                      const std::vector<Declaration>& options) {
  std::stable_partition(paths.begin(), paths.end(), [&](const std::string& path) {
    const auto option = std::ranges::find(options, path, &Declaration::path);
    return option == options.end() || option->fallback.empty() ||
           parse_json(option->fallback) != value_at(config, path);
  });
  return paths;
}

std::optional<std::string> first_within(const std::vector<std::string>& paths,
                                        const std::vector<std::string>& sections) {
  for (const std::string& path : paths) {
    for (const std::string& section : sections) {
      if ((path + ".").starts_with(section + ".")) return path;
    }
  }
  return std::nullopt;
}

Json value_at(const Json& config, const std::string& path) {
  return config.contains(pointer_to(path)) ? config[pointer_to(path)] : Json();
}

bool has_key(const Json& config, const std::string& path) {
  return config.contains(pointer_to(path));
}

void set_value_at(Json& config, const std::string& path, const Json& value) {
  config[pointer_to(path)] = value;
}

Json usual_fall(double from, std::int64_t stop_steps) {
  constexpr std::int64_t kHeldSteps = 50'000;
  return {{"schedule", "linear"},
          {"from", from},
          {"to", 0},
          {"start_step", kHeldSteps},
          {"steps", std::max(stop_steps, 2 * kHeldSteps)}};
}

/// `prefix` leads to the sections of one policy.
static Config with_schedules_stretched_in(const std::string& prefix, const Config& config,
                                          Config changed) {
  const auto number_at = [](const Config& each, const std::string& key) {
    return to_number(value_at(each.json(), key));
  };
  const std::optional<double> old_end = number_at(config, "stop.steps");
  const std::string rate = prefix + "optimizer.learning_rate";
  const std::optional<double> from = number_at(changed, rate + ".from");
  const auto fall_until = [&](double end) {
    return usual_fall(from.value(), static_cast<std::int64_t>(std::clamp(end, 0.0, 1e15)));
  };
  if (old_end && from && !changed.is_overridden(rate) &&
      differences(fall_until(*old_end), value_at(changed.json(), rate)).empty()) {
    const std::optional<double> end = number_at(changed, "stop.steps");
    if (end != old_end) changed.set(rate + "=" + json_text(end ? fall_until(*end) : Json(*from)));
  }
  if (!old_end || number_at(changed, "stop.steps") <= old_end) return changed;
  for (const std::string& key : {rate, prefix + "agent.clip_range"}) {
    const std::optional<double> end = number_at(config, key + ".steps");
    if (end && end <= old_end && number_at(changed, key + ".to") == 0 &&
        !changed.is_overridden(key + ".steps"))
      changed.set(key + ".steps=null");
  }
  return changed;
}

Config with_stretched_schedules(const Config& config, Config changed) {
  const Json policies = value_at(config.json(), "policies");
  for (auto policy = policies.begin(); policies.is_object() && policy != policies.end(); ++policy)
    changed = with_schedules_stretched_in("policies." + policy.key() + ".", config, changed);
  return with_schedules_stretched_in("", config, changed);
}

}  // namespace troupe

#include "option_schedules.h"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "config_reader.h"
#include "special_options.h"
#include "troupe/error.h"

namespace troupe {
namespace {

bool is_schedule(const Json& option) {
  return option.is_object() && option.contains("schedule") && option.contains("from") &&
         option.contains("to");
}

/// By the step at which each begins. The values run from the first to the last, and hold equally
/// long.
std::map<std::int64_t, Json> read_stages(const Config& config, const std::string& name,
                                         Json written) {
  const Json stages = written.value("stages", Json(10));
  written.erase("stages");
  // The schedule is read at its own path, so that its errors name that.
  const Json alone{{"env", {{"options", {{name, written}}}}}};
  const Config own = Config::parse(json_text(alone), config.source());
  ConfigReader reader(own);
  const std::optional<double> stop = to_number(config.given("stop.steps"));
  if (stop && *stop >= 1 && *stop < 1e15)
    reader.set_schedule_steps(static_cast<std::int64_t>(*stop));
  const Options options = reader.root().section("env").section("options");
  const Schedule schedule = options.schedule(name, 0, {}, "");
  reader.reject_leftovers();
  if (!stages.is_number_integer() || stages < 2 || stages > 100)
    options.refuse(name, "must have from 2 to 100 stages");
  if (schedule.curve == Schedule::Curve::cyclic) options.refuse(name, "cannot be cyclic");

  const bool is_whole = written["from"].is_number_integer() && written["to"].is_number_integer();
  const auto as_written = [&](double value) {
    return is_whole ? Json(std::llround(value)) : Json(value);
  };
  const std::int64_t count = stages, span = schedule.steps - schedule.start;
  std::map<std::int64_t, Json> values{{0, as_written(schedule.from)}};
  for (std::int64_t stage = 1; stage < count; ++stage) {
    const Json value = as_written(schedule.at(schedule.start + span * stage / (count - 1)));
    if (value != values.rbegin()->second) values[schedule.start + span * stage / count] = value;
  }
  return values;
}

}  // namespace

Config with_tasks_for_schedules(Config config) {
  Json env = config.given("env");
  const Json options = config.given("env.options");
  std::map<std::int64_t, Json> changes;
  for (auto option = options.begin(); options.is_object() && option != options.end(); ++option) {
    if (!is_schedule(*option)) continue;
    for (const auto& [step, value] : read_stages(config, option.key(), *option))
      changes[step][option.key()] = value;
  }
  if (changes.empty()) return config;
  if (!config.given("next_tasks").empty())
    throw ConfigError(config.source() +
                      ": next_tasks cannot go with a schedule in env.options, which stands for "
                      "such a list; in a resume, change the list");
  Json tasks = Json::array();
  for (const auto& [step, values] : changes) {
    lay_over(env, {{"options", values}});
    step == 0 ? config.set("env.options=" + json_text(env["options"]))
              : tasks.push_back({{"start_step", step}, {"env", env}});
  }
  config.set("next_tasks=" + json_text(tasks));
  return config;
}

}  // namespace troupe

// What both native parts of the Python package read from it and tell it, as JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "troupe/error.h"
#include "troupe/stored_run.h"

namespace troupe::python {

using Json = nlohmann::ordered_json;

/// Leaves `value` as it is if the key is absent or null.
template <class T>
void take(const Json& request, const char* key, T& value) {
  if (request.contains(key) && !request[key].is_null()) request[key].get_to(value);
}

template <class T>
void take(const Json& request, const char* key, std::optional<T>& value) {
  if (request.contains(key) && !request[key].is_null()) value = request[key].get<T>();
}

inline void take_weights(const Json& request, WeightsRequest& weights) {
  take(request, "weights", weights.weights);
  take(request, "task", weights.task);
  take(request, "player", weights.player);
  take(request, "settings", weights.settings);
  take(request, "allow", weights.allow);
}

inline std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Gives ["result", what `work` gives], or the name of a Python exception and its message.
template <class Work>
Json outcome_of(Work work) {
  try {
    return Json::array({"result", work()});
  } catch (const ConfigError& error) {
    return Json::array({"ConfigError", error.what()});
  } catch (const std::bad_alloc&) {
    return Json::array({"Error", "out of memory"});
  } catch (const std::exception& error) {
    return Json::array({"Error", error.what()});
  }
}

}  // namespace troupe::python

#include "predictor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>

#include "policy_outputs.h"
#include "text.h"

namespace troupe {
namespace {

/// Appends the numbers of lists nested as `shape`. Returns false if they are not.
bool flatten(const Json& json, std::span<const std::int64_t> shape, std::vector<double>& values) {
  if (shape.empty()) {
    if (json.is_boolean()) values.push_back(json.get<bool>() ? 1 : 0);
    if (json.is_number()) values.push_back(json.get<double>());
    return json.is_boolean() || json.is_number();
  }
  return json.is_array() && std::ssize(json) == shape[0] &&
         std::all_of(json.begin(), json.end(),
                     [&](const Json& part) { return flatten(part, shape.subspan(1), values); });
}

/// Takes the space's own shape, or a flat list.
HostTensor read_leaf(const Json& json, const Space& space, const std::string& label) {
  const TensorType& type = space.type();
  std::vector<double> values;
  const auto has_shape = [&](const Shape& shape) {
    values.clear();
    return flatten(json, shape, values);
  };
  if (!has_shape(type.shape) && !has_shape({type.size()}) && !(type.size() == 1 && has_shape({}))) {
    throw ConfigError(fmt::format("{} must be numbers in the shape {} for {}, not {}", label,
                                  to_string(type.shape), to_string(space), excerpt(json)));
  }
  with_type(type.dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    for (const double x : values) {
      const bool fits =
          x >= static_cast<double>(Limits::lowest()) && x < static_cast<double>(Limits::max()) + 1;
      if (fits && (!Limits::is_integer || x == std::floor(x))) continue;
      throw ConfigError(fmt::format("{} holds {}, which is no {}", label, x, name_of(type.dtype)));
    }
  });
  HostTensor tensor = HostTensor::from_values(type, values);
  if (const auto fault = value_fault(space, tensor.bytes.data(), false)) {
    throw ConfigError(label + " " + *fault);
  }
  return tensor;
}

/// Gives each leaf no bytes. The policy refuses that, unless only a critic sees the leaf.
void leave_out(const Space& space, std::vector<HostTensor>& fields) {
  if (!space.is_composite()) fields.emplace_back();
  for (const Space& part : space.parts()) leave_out(part, fields);
}

/// With `lenient`, the observation may have parts that the network leaves out. A Tuple that has
/// such parts is then a Dict of the others, with their places as keys.
void read_fields(Json json, const Space& space, const std::string& label, bool lenient,
                 std::vector<HostTensor>& fields) {
  if (!space.is_composite()) return fields.push_back(read_leaf(json, space, label));
  const bool named = space.kind() == Space::Kind::dict;
  if (named && lenient && json.is_array()) {
    Json by_place = Json::object();
    for (std::size_t i = 0; i < json.size(); ++i) by_place[std::to_string(i)] = std::move(json[i]);
    json = std::move(by_place);
  }
  const auto is_given = [&](const std::string& key) { return json.contains(key); };
  const auto known = static_cast<std::size_t>(std::ranges::count_if(space.keys(), is_given));
  if (named ? known == 0 || (known != json.size() && !lenient)
            : !json.is_array() || json.size() != space.parts().size()) {
    throw ConfigError(fmt::format("{} must be {} that matches {}, not {}", label,
                                  named ? "an object" : "a list", to_string(space), excerpt(json)));
  }
  for (std::size_t i = 0; i < space.parts().size(); ++i) {
    const std::string& key = space.keys()[i];
    if (named && !is_given(key)) {
      leave_out(space.parts()[i], fields);
      continue;
    }
    read_fields(std::move(named ? json[key] : json[i]), space.parts()[i], label + "." + key,
                lenient, fields);
  }
}

/// Nests the next values as `shape`, each with the fewest digits that give it back.
std::string nested(const float*& values, std::span<const std::int64_t> shape, bool whole) {
  if (shape.empty())
    return whole ? std::to_string(std::llround(*values++)) : fmt::format("{}", *values++);
  std::vector<std::string> parts(shape[0]);
  for (std::string& part : parts) part = nested(values, shape.subspan(1), whole);
  return "[" + join(parts) + "]";
}

}  // namespace

Predictor::Predictor(const TrainedRun& run, const Settings& settings, Notice notice)
    : env_(with_action_masks(run.experiment->model).env),
      settings_(settings),
      outputs_(run.experiment->model.outputs),
      expects_masks_(env_.spec().action_masks),
      policy_(make_policy(run)),
      state_(policy_->state_size()),
      notice_(std::move(notice)) {
  if (settings.probabilities || settings.temperature > 0) require_distribution(*run.experiment);
  if (settings.seed) policy_->seed(*settings.seed);
}

Predictor::Request Predictor::parse(const Json& json) {
  const EnvSetup& env = env_;
  if (!json.is_object()) throw ConfigError(R"(a request looks like {"observation": ...})");
  const std::vector<std::string> keys{"observation", "action_mask", "reset", "player"};
  for (auto member = json.begin(); member != json.end(); ++member) {
    if (std::ranges::count(keys, member.key()) > 0) continue;
    throw ConfigError(
        fmt::format("there is no key \"{}\"{}", member.key(), suggest(member.key(), keys)));
  }
  const auto given = [&](const char* key) { return json.contains(key) && !json[key].is_null(); };
  if (given("player") && !env.spec().game) throw ConfigError(env.id + " has no players to name");
  if (!given("observation")) throw ConfigError("the request has no \"observation\"");
  if (given("reset") && !json["reset"].is_boolean())
    throw ConfigError("reset must be true or false");

  Request request{.reset = given("reset") && json["reset"].get<bool>()};
  read_fields(json["observation"], env.spec().observation, "observation",
              !python_prefix_of(env.id).empty(), request.fields);
  // A Python environment may give its mask inside the observation.
  const Json& observation = json["observation"];
  const bool is_inside = env.spec().action_masks && !python_prefix_of(env.id).empty() &&
                         observation.contains("action_mask");
  if (given("action_mask") || is_inside) {
    if (env.is_continuous()) throw ConfigError("continuous actions cannot be masked");
    request.mask = read_leaf((given("action_mask") ? json : observation)["action_mask"],
                             Space::multi_binary({env.mask_size}), "action_mask");

  } else if (std::exchange(expects_masks_, false)) {
    notice_(env.id + " uses action masks; a request without an action_mask allows every action");
  }
  return request;
}

std::string Predictor::answer(std::string_view request_text) {
  const Request request = parse(parse_json(request_text));
  std::vector<float> state = request.reset ? std::vector<float>(state_.size()) : state_;
  TrainedPolicy::Request asked{.mask = request.mask.as<std::uint8_t>(),
                               .state = state,
                               .sample = settings_.sample,
                               .temperature = settings_.temperature,
                               .value = true};
  for (const HostTensor& field : request.fields) asked.observations.emplace_back(field.bytes);
  const TrainedPolicy::Answer answer = policy_->act(asked);
  state_ = std::move(state);

  const Shape& action_shape = env_.spec().action.type().shape;
  const auto member = [&](const std::string& name, const Shape& shape, bool whole = false) {
    const float* values = answer.contains(name) ? answer.at(name).data() : nullptr;
    return fmt::format("{}: {}", json_text(name),
                       values == nullptr ? "null" : nested(values, shape, whole));
  };
  std::vector members{member("action", action_shape, !env_.is_continuous()), member("value", {})};
  for (const std::string name : std::span(kPolicyOutputs).subspan(1)) {
    if (settings_.probabilities && answer.contains(name))
      members.push_back(member(name, env_.is_continuous() ? action_shape : Shape{env_.mask_size}));
  }
  for (const Column& output : outputs_) members.push_back(member(output.name, output.row.shape));
  return "{" + join(members) + "}";
}

std::string error_line(const std::string& message) {
  return R"({"error": )" + json_text(message) + "}";
}

}  // namespace troupe

#include "spec_json.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "joint_spec.h"
#include "text.h"

namespace troupe {
namespace {

constexpr std::int64_t kMaxCount = 1 << 24;  // of an action's choices, and of a leaf's elements
constexpr std::size_t kMaxObservationBytes = 64 << 20;
constexpr std::size_t kMaxParts = 256;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

void require_keys(const Json& object, const std::vector<std::string>& allowed) {
  if (!object.is_object()) throw Error("an object was expected, not " + excerpt(object));
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (std::ranges::count(allowed, member.key()) > 0) continue;
    throw Error("there is no key " + excerpt(member.key()) + suggest(member.key(), allowed));
  }
}

const Json& member_of(const Json& object, const char* key) {
  if (!object.contains(key)) throw Error(fmt::format("{} lacks \"{}\"", excerpt(object), key));
  return object[key];
}

std::int64_t whole_number(const Json& value, std::int64_t least, std::int64_t most = kMaxCount) {
  const double number = value.is_number_integer() ? value.get<double>() : NAN;
  if (!(number >= static_cast<double>(least) && number <= static_cast<double>(most))) {
    throw Error(fmt::format("{} is not a whole number from {} to {}", excerpt(value), least, most));
  }
  return value.get<std::int64_t>();
}

Shape whole_numbers(const Json& list, std::int64_t least) {
  if (!list.is_array()) throw Error(excerpt(list) + " is not a list");
  Shape values;
  for (const Json& value : list) values.push_back(whole_number(value, least));
  return values;
}

Shape shape_in(const Json& space) {
  Shape shape = whole_numbers(member_of(space, "shape"), 1);
  if (shape.size() > 16 || element_count(shape) > kMaxCount) {
    throw Error("a shape is over the limit of 16 axes and 2^24 elements");
  }
  return shape;
}

std::vector<double> bounds_in(const Json& space, const char* key, double none) {
  const Json given = space.value(key, Json());
  std::vector<double> bounds;
  for (const Json& bound : given.is_array() ? given : Json::array({given})) {
    if (!bound.is_null() && !bound.is_number()) throw Error(excerpt(bound) + " is not a bound");
    bounds.push_back(bound.is_null() ? none : bound.get<double>());
  }
  return bounds;
}

DType dtype_in(const Json& space) {
  const Json given = space.value("dtype", Json("f32"));
  std::vector<std::string> names;
  for (const DType dtype : {DType::f32, DType::f64, DType::u8, DType::i8, DType::u16, DType::i16,
                            DType::i32, DType::i64}) {
    if (given == names.emplace_back(name_of(dtype))) return dtype;
  }
  throw Error(fmt::format("the dtype {} is none of {}", excerpt(given), join(names)));
}

Space with_choices(const Space& box, const Shape& places) {
  if (box.type().size() > 65536 || box.type().dtype != DType::f32)
    throw Error("a box with choices is of up to 65,536 f32");
  std::vector<Space> parts;
  for (std::int64_t i = 0; i < box.type().size(); ++i)
    parts.push_back(Space::box({}, {box.low(i)}, {box.high(i)}));
  for (const std::int64_t i : places) {
    const auto is_whole = [](double bound) {
      return std::abs(bound) < kMaxCount && bound == std::floor(bound);
    };
    if (i >= box.type().size() || !is_whole(box.low(i)) || !is_whole(box.high(i)))
      throw Error(fmt::format("choices names {}, which is no element with whole bounds", i));
    parts[i] =
        Space::discrete(std::llround(box.high(i) - box.low(i)) + 1, std::llround(box.low(i)));
  }
  return Space::mixed(parts);
}

/// By `Space::Kind`.
const std::vector<std::string> kKindNames{"box",          "discrete", "multi_discrete",
                                          "multi_binary", "dict",     "tuple"};

Space space_from(const Json& json) {
  const Json& type = member_of(json, "type");
  if (type == "box") {
    require_keys(json, {"type", "shape", "low", "high", "dtype", "choices"});
    const Space box = Space::box(shape_in(json), bounds_in(json, "low", -kUnbounded),
                                 bounds_in(json, "high", kUnbounded), dtype_in(json));
    return json.contains("choices") ? with_choices(box, whole_numbers(json["choices"], 0)) : box;
  }
  if (type == "discrete") {
    require_keys(json, {"type", "count", "start"});
    return Space::discrete(whole_number(member_of(json, "count"), 1),
                           whole_number(json.value("start", Json(0)), -kMaxCount));
  }
  if (type == "multi_discrete") {
    require_keys(json, {"type", "counts", "starts"});
    return Space::multi_discrete(whole_numbers(member_of(json, "counts"), 1),
                                 whole_numbers(json.value("starts", Json::array()), -kMaxCount));
  }
  if (type == "multi_binary") {
    require_keys(json, {"type", "shape"});
    return Space::multi_binary(shape_in(json));
  }
  if (type != "dict" && type != "tuple") {
    throw Error(fmt::format("the type {} is none of {}", excerpt(type), join(kKindNames)));
  }
  require_keys(json, {"type", "parts"});
  const Json& parts = member_of(json, "parts");
  if (!(type == "dict" ? parts.is_object() : parts.is_array()) || parts.size() > kMaxParts) {
    throw Error("the parts of a dict are an object, and those of a tuple a list, of up to 256");
  }
  std::vector<Space> spaces;
  for (const Json& part : parts) spaces.push_back(space_from(part));
  if (type == "tuple") return Space::tuple(spaces);
  std::vector<std::pair<std::string, Space>> named;
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    named.emplace_back(part.key(), spaces[named.size()]);
  }
  return Space::dict(named);
}

/// One value if all elements share it. What is infinite is written as null.
Json bounds_to_json(const Space& space, double (Space::*bound)(std::int64_t) const) {
  const auto spelt = [&](std::int64_t i) {
    return std::isinf((space.*bound)(i)) ? Json() : Json((space.*bound)(i));
  };
  const std::int64_t size = space.type().size();
  std::int64_t same = 1;
  while (same < size && (space.*bound)(same) == (space.*bound)(0)) ++same;
  if (same == size) return spelt(0);
  Json list = Json::array();
  for (std::int64_t i = 0; i < size; ++i) list.push_back(spelt(i));
  return list;
}

Json space_to_json(const Space& space) {
  using Kind = Space::Kind;
  Json json;
  json["type"] = kKindNames[static_cast<std::size_t>(space.kind())];
  if (space.kind() == Kind::box || space.kind() == Kind::multi_binary) {
    json["shape"] = space.type().shape;
  }
  if (space.kind() == Kind::box) {
    json["low"] = bounds_to_json(space, &Space::low);
    json["high"] = bounds_to_json(space, &Space::high);
    json["dtype"] = name_of(space.type().dtype);
    for (std::int64_t i = 0; space.is_mixed() && i < space.type().size(); ++i) {
      if (space.choices(i) > 0) json["choices"].push_back(i);
    }
  } else if (space.kind() == Kind::discrete) {
    json["count"] = space.counts()[0];
    json["start"] = std::llround(space.low(0));
  } else if (space.kind() == Kind::multi_discrete) {
    json["counts"] = space.counts();
    for (std::int64_t i = 0; i < space.type().size(); ++i)
      json["starts"].push_back(std::llround(space.low(i)));
  }
  for (std::size_t i = 0; i < space.parts().size(); ++i) {
    Json& part = space.kind() == Kind::dict ? json["parts"][space.keys()[i]] : json["parts"][i];
    part = space_to_json(space.parts()[i]);
  }
  return json;
}

EnvSpec game_from_json(const Json& json) {
  require_keys(json, {"players", "state", "time_limit", "metrics"});
  const Json& players = json["players"];
  if (!players.is_object() || players.empty() || players.size() > kMostPlayers)
    throw Error("players is not an object with 1 to 256 names");
  GameSpec game;
  std::size_t bytes = 0;
  for (auto player = players.begin(); player != players.end(); ++player) {
    require_keys(*player, {"observation", "action", "action_masks"});
    Json alone = *player;
    for (const char* key : {"time_limit", "metrics"}) {
      if (json.contains(key)) alone[key] = json[key];
    }
    const EnvSpec own = spec_from_json(alone);
    game.players.push_back({player.key(), own.observation, own.action, own.action_masks});
    game.time_limit = own.time_limit;
    game.metrics = own.metrics;
  }
  if (!json.value("state", Json()).is_null()) game.state = space_from(json["state"]);
  EnvSpec joint = joint_spec(game);
  for (const TensorType& leaf : leaf_types(joint.observation)) bytes += leaf.bytes();
  if (bytes > kMaxObservationBytes)
    throw Error("the players' observations are over the limit of 64 MiB");
  return joint;
}

Json game_to_json(const EnvSpec& spec) {
  Json json;
  for (const Player& player : spec.game->players) {
    json["players"][player.name] = {{"observation", space_to_json(player.observation)},
                                    {"action", space_to_json(player.action)},
                                    {"action_masks", player.action_masks}};
  }
  if (spec.game->state) json["state"] = space_to_json(*spec.game->state);
  json["time_limit"] = spec.time_limit;
  json["metrics"] = whole_spec(spec).metrics;
  return json;
}

}  // namespace

EnvSpec spec_from_json(const Json& json) {
  if (json.contains("players")) return game_from_json(json);
  require_keys(json, {"observation", "action", "time_limit", "action_masks", "metrics"});
  const Json masks = json.value("action_masks", Json(false));
  if (!masks.is_boolean()) throw Error("action_masks is neither true nor false");
  EnvSpec spec{space_from(member_of(json, "observation")), space_from(member_of(json, "action")),
               whole_number(json.value("time_limit", Json(0)), 0, std::int64_t{1} << 52),
               masks.get<bool>()};
  const Json metrics = json.value("metrics", Json::array());
  for (const Json& name : metrics) {
    if (!metrics.is_array() || !name.is_string() || metrics.size() > kMaxParts) {
      throw Error("metrics is not a list of up to 256 names");
    }
    spec.metrics.push_back(name.get<std::string>());
  }

  std::size_t bytes = 0;
  for (const TensorType& leaf : leaf_types(spec.observation)) bytes += leaf.bytes();
  if (bytes > kMaxObservationBytes) throw Error("an observation is over the limit of 64 MiB");
  if (spec.action.is_composite()) throw Error("the actions cannot be a dict or a tuple");
  if (spec.action.type().size() > 65536 || mask_size(spec) > kMaxCount) {
    throw Error("an action is over the limit of 65,536 parts, or its mask of 2^24 entries");
  }
  return spec;
}

Json spec_to_json(const EnvSpec& spec) {
  if (spec.game) return game_to_json(spec);
  Json json;
  json["observation"] = space_to_json(spec.observation);
  json["action"] = space_to_json(spec.action);
  json["time_limit"] = spec.time_limit;
  json["action_masks"] = spec.action_masks;
  json["metrics"] = spec.metrics;
  return json;
}

std::vector<TensorType> leaf_types(const Space& space) {
  if (!space.is_composite()) return {space.type()};
  std::vector<TensorType> types;
  for (const Space& part : space.parts()) {
    for (TensorType& type : leaf_types(part)) types.push_back(std::move(type));
  }
  return types;
}

std::size_t mask_size(const EnvSpec& spec) {
  if (!spec.action_masks) return 0;
  const std::vector<std::int64_t> counts = spec.action.counts();
  return std::reduce(counts.begin(), counts.end());
}

}  // namespace troupe

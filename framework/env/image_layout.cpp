#include "image_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <numeric>
#include "change_rules.h"
#include "special_options.h"
#include "text.h"

namespace troupe {
namespace {

/// A layout is this, or a letter for each axis: "hw" for the height and width, and "c" for others.
constexpr const char* kFlat = "flat";
/// A smaller board gains little from convolutions, and gets them only on request.
constexpr std::int64_t kLeastSide = 5;
/// As many as RGBA, or the usual stack of grey frames.
constexpr std::int64_t kMostColours = 4;

/// With more values than this, a one-hot input would cost more than the rest of a usual network.
constexpr std::int64_t kMostOneHot = 1000;

std::int64_t vocabulary_of(const Space& space) {
  const std::vector<std::int64_t> counts = space.counts();
  return space.kind() == Space::Kind::multi_binary ? 0 : std::reduce(counts.begin(), counts.end());
}

/// The field "NAME_mask", if it has a value for each row of the field NAME.
std::optional<std::size_t> find_set_mask(const EnvSetup& env, const Field& field) {
  const Shape& shape = field.space.type().shape;
  const auto mask = std::ranges::find(env.fields, field.name + "_mask", &Field::name);
  if (shape.size() != 2 || field.space.kind() != Space::Kind::box || mask == env.fields.end() ||
      mask->space.type().shape != Shape{shape[0]})
    return std::nullopt;
  return mask - env.fields.begin();
}

/// The layout of a field that is neither an image nor read as it is.
std::optional<std::string> special_layout(const EnvSetup& env, const Field& field) {
  if (find_set_mask(env, field)) return "set";
  const std::vector<std::int64_t> counts = field.space.counts();
  if (!counts.empty() && std::ranges::max(counts) > kMostOneHot) return "embedded";
  return std::nullopt;
}

bool fits(const std::string& layout, const Space& space) {
  const Shape& shape = space.type().shape;
  if (layout == "set") return shape.size() == 2 && space.kind() == Space::Kind::box;
  if (layout == "embedded") return vocabulary_of(space) > 0;
  const std::size_t at = layout.find("hw");
  return layout == kFlat || (layout.size() == shape.size() && at != std::string::npos &&
                             std::ranges::count(layout, 'c') + 2 == std::ssize(layout));
}

std::int64_t smallest_side(const std::string& layout, const Shape& shape) {
  const std::size_t at = layout.find("hw");
  return std::min(shape[at], shape[at + 1]);
}

bool is_grid_of_bytes(const Space& space) {
  const TensorType& type = space.type();
  return space.kind() == Space::Kind::box && type.shape.size() == 2 && type.dtype == DType::u8 &&
         smallest_side("hw", type.shape) >= 8;
}

std::string guess_of_first_release(const Space& space) {
  const Shape& shape = space.type().shape;
  if (shape.size() != 3) return is_grid_of_bytes(space) ? "hw" : kFlat;
  const char* layout = shape[0] <= kMostColours && shape[2] > kMostColours ? "chw" : "hwc";
  return smallest_side(layout, shape) >= kLeastSide ? layout : kFlat;
}

/// The likeliest layouts of a shape: none, one, or two between which it cannot be told.
std::vector<std::string> likely_layouts(const Space& space, bool asked_for) {
  const Shape& shape = space.type().shape;
  if (shape.size() == 2 && (asked_for || is_grid_of_bytes(space))) return {"hw"};
  if (shape.size() != 3 && shape.size() != 4) return {};
  // The first of four axes is a stack of frames.
  const std::string stack(shape.size() - 3, 'c');
  const std::int64_t first = shape[stack.size()], middle = shape[stack.size() + 1];
  const std::int64_t last = shape.back();
  if ((first == middle) != (middle == last)) return {stack + (first == middle ? "hwc" : "chw")};
  if ((first <= kMostColours) != (last <= kMostColours))
    return {stack + (last <= kMostColours ? "hwc" : "chw")};
  return {stack + "hwc", stack + "chw"};
}

std::string choose_layout(const Field& field, const Options& options, bool asked_for) {
  const Shape& shape = field.space.type().shape;
  const std::vector<std::string> likely = likely_layouts(field.space, asked_for);
  const auto is_large = [&](const std::string& each) {
    return smallest_side(each, shape) >= kLeastSide;
  };
  if (likely.empty() || !(asked_for || std::ranges::any_of(likely, is_large))) return kFlat;
  if (likely.size() == 1) return likely[0];
  const auto example = [&](const std::string& layout) {
    return json_text(field.name.empty() ? Json(layout) : Json{{field.name, layout}});
  };
  options.refuse(
      "layout",
      fmt::format("must say which axes of {} {} are its height and width: {} if the channels come "
                  "last, {} if they come first, or {} if it is no image or board",
                  field.label(), to_string(shape), example(likely[0]), example(likely[1]),
                  example(kFlat)));
}

void lay_out(Field& field, const std::string& layout) {
  field.layout = layout;
  if (layout.find("hw") == std::string::npos) return;
  const Shape& shape = field.space.type().shape;
  const auto height = shape.begin() + static_cast<std::ptrdiff_t>(layout.find("hw"));
  field.image = {height[0], height[1], field.space.type().size() / (height[0] * height[1])};
  field.leading_channels = element_count(Shape(shape.begin(), height));
}

/// By the names of the fields. A string is for every field that has as many axes.
std::map<std::string, std::string> stated_layouts(const EnvSetup& env, const Options& options) {
  const Json given =
      read_text_or_object(on_change(options, change::kWeights), "layout",
                          "how a field is read: the axes of an image or board, such as hwc or chw, "
                          "or else set, embedded or flat; or an object with that for each "
                          "field; by default from their shapes");
  std::map<std::string, std::string> stated;
  std::vector<std::string> names;
  for (const Field& field : env.fields) {
    names.push_back(field.name);
    const Json layout = given.is_object() ? given.value(field.name, Json()) : given;
    if (layout.is_null()) continue;
    std::string text = layout.is_string() ? std::string(trim(layout.get<std::string>())) : "";
    std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
    const Shape& shape = field.space.type().shape;
    if (fits(text, field.space)) {
      stated[field.name] = text;
    } else if (given.is_object()) {
      options.refuse("layout", fmt::format("cannot be {} for {}, whose shape is {}",
                                           excerpt(layout), field.label(), to_string(shape)));
    }
  }
  for (auto member = given.begin(); given.is_object() && member != given.end(); ++member) {
    if (std::ranges::count(names, member.key()) == 0)
      options.refuse("layout",
                     "names no field in " + excerpt(member.key()) + suggest(member.key(), names));
  }
  if (given.is_string() && stated.empty()) {
    options.refuse("layout",
                   fmt::format("cannot be {} for {}; it has a letter for each axis, with hw for "
                               "the height and width and c for channels",
                               excerpt(given), to_string(env.spec().observation)));
  }
  return stated;
}

}  // namespace

void read_layouts(EnvSetup& env, const Options& options, Convolutions convolutions, bool stored,
                  const Json* run_config) {
  std::map<std::string, std::string> stated = stated_layouts(env, options);
  const Json of_run = run_config != nullptr ? value_in(*run_config, options, "layout") : Json();
  for (const Field& field : env.fields) {
    const Json layout = of_run.is_object() ? of_run.value(field.name, Json()) : of_run;
    if (layout.is_string() && fits(layout, field.space)) stated.emplace(field.name, layout);
  }
  const auto has_image = [](const Field& field) {
    return guess_of_first_release(field.space) != kFlat;
  };
  // Beside an image, a small array is no board just because the network has convolutions.
  const bool asked_for =
      convolutions == Convolutions::asked_for && std::ranges::none_of(env.fields, has_image);
  Json recorded;
  for (Field& field : env.fields) {
    const std::string old_guess = guess_of_first_release(field.space);
    const bool keeps_old_guess = stored || convolutions == Convolutions::none;
    const std::optional<std::string> special = special_layout(env, field);
    lay_out(field, stated.contains(field.name) ? stated.at(field.name)
                   : special && !stored        ? *special
                   : keeps_old_guess           ? old_guess
                                               : choose_layout(field, options, asked_for));
    if (field.is_set()) field.mask_field = find_set_mask(env, field);
    if (field.mask_field) env.fields[*field.mask_field].is_set_mask = true;
    // What was stated stays so, unless the shape alone gives the same.
    const bool is_obvious =
        !special && likely_layouts(field.space, false) == std::vector{field.layout};
    if (field.layout == old_guess && (is_obvious || !stated.contains(field.name))) continue;
    (field.name.empty() ? recorded : recorded[field.name]) = field.layout;
  }
  record_as(options, "layout", recorded);
}

std::vector<std::string> describe_images(const EnvSetup& env) {
  std::vector<std::string> lines;
  for (const Field& field : env.fields) {
    if (field.is_set() || field.is_embedded())
      lines.push_back(fmt::format(
          "{} is read {} (env.layout {})", field.label(),
          field.is_set() ? "as a set of entities" : "through a table of embeddings", field.layout));
    if (!field.image) continue;
    const Shape& image = *field.image;
    lines.push_back(fmt::format("{} is read as an image of {}x{} with {} channel{} (env.layout {})",
                                field.label(), image[0], image[1], image[2],
                                image[2] == 1 ? "" : "s", field.layout));
  }
  return lines;
}

}  // namespace troupe

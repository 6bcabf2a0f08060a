#include "film.h"

#include <algorithm>
#include <cmath>

#include "env_loop.h"
#include "gif_writer.h"

namespace troupe {
namespace {

/// The newest frame of an image observation, enlarged. Other than u8, it is stretched to its range.
Picture picture_of(const Field& field, const HostTensor& seen, std::int64_t frames) {
  const Shape& shape = field.image.value();
  const std::int64_t height = shape[0], width = shape[1], channels = shape[2];
  const std::int64_t trailing = channels / field.leading_channels;
  const bool is_rgb = channels == 3 || trailing == 3 ||
                      (field.layout == "cchw" && field.space.type().shape[1] == 3);
  const std::int64_t zoom = std::max<std::int64_t>(336 / std::max(height, width), 1);
  const std::vector<double> values = seen.values();
  auto [darkest, brightest] = std::ranges::minmax(values);
  if (seen.type.dtype == DType::u8) darkest = 0, brightest = 255;
  const double gain = brightest > darkest ? 255 / (brightest - darkest) : 0;

  Picture picture{static_cast<int>(width * zoom), static_cast<int>(height * zoom)};
  for (std::int64_t y = 0; y < picture.height; ++y) {
    for (std::int64_t x = 0; x < picture.width; ++x) {
      for (std::int64_t colour = 0; colour < 3; ++colour) {
        const std::int64_t place = y / zoom * width + x / zoom,
                           channel = is_rgb ? channels - 3 + colour : channels - 1;
        const std::int64_t element =
            (channel / trailing * height * width + place) * trailing + channel % trailing;
        picture.rgb.push_back(static_cast<std::uint8_t>(
            std::lround((values[(element + 1) * frames - 1] - darkest) * gain)));
      }
    }
  }
  return picture;
}

Picture picture_of(PlayLoop& loop, const EnvSetup& env) {
  Picture picture = loop.envs().render();
  for (std::size_t i = 0; picture.rgb.empty(); ++i) {
    if (i == env.fields.size() || loop.seen_by_all() == nullptr) {
      throw ConfigError(env.id +
                        " cannot draw itself, and its observation is no image; a plug-in needs "
                        "Environment::render, and Gymnasium the render mode rgb_array");
    }
    if (env.fields[i].image)
      picture = picture_of(env.fields[i], (*loop.seen_by_all())[i], env.frame_stack);
  }
  return picture;
}

/// Keeps real time, although a GIF counts in hundredths and browsers slow down any under two.
class Reel {
 public:
  void add(const Picture& picture, double seconds) {
    if (!gif_) gif_.emplace(picture.width, picture.height);
    owed_ += 100 * seconds;
    if (owed_ < 2 - 1e-6) return;
    const int hundredths = static_cast<int>(std::min(owed_ + 1e-6, 65535.0));
    gif_->add(picture, hundredths);
    owed_ -= hundredths;
  }
  std::string finish() { return gif_.value().finish(); }

 private:
  std::optional<GifWriter> gif_;
  double owed_ = 0;
};

}  // namespace

Film film_policy(const TrainedRun& run, const FilmSettings& settings) {
  constexpr double kSecondsAtTheEnd = 0.5;
  const Model& model = run.experiment->model;
  const std::unique_ptr<PlayLoop> playing = Evaluation::loop_for(
      *run.experiment, run.checkpoint.tensors, {.greedy = settings.greedy})(
      model,
      {.count = model.env.fixed_batch.value_or(1), .seed = settings.seed, .hooks = settings.hooks});
  PlayLoop& loop = *playing;
  run.load_into(loop.store());
  Film film;
  Reel reel;
  while (std::ssize(film.returns) < settings.episodes && film.steps < settings.steps) {
    while (!loop.start_episodes()) {
    }
    const Picture picture = picture_of(loop, model.env);
    reel.add(picture, picture.seconds * static_cast<double>(model.env.action_repeat));
    while (!loop.step()) {
    }
    const std::vector<Episode> ended = std::exchange(loop.envs().finished(), {});
    const auto own = std::ranges::find(ended, 0, &Episode::env);
    if (own != ended.end()) film.returns.push_back(own->total_reward);
    if (++film.steps == settings.steps || own != ended.end())
      reel.add(picture_of(loop, model.env), kSecondsAtTheEnd);
  }
  film.gif = reel.finish();
  return film;
}

}  // namespace troupe

#include "pathnet/tournament.h"

#include <algorithm>
#include <numeric>

namespace troupe::pathnet {

Path Tournament::random_path() {
  Path path, modules(settings_.modules);
  std::iota(modules.begin(), modules.end(), 0);
  for (int layer = 0; layer < settings_.layers; ++layer) {
    random_.shuffle(std::span(modules));
    path.insert(path.end(), modules.begin(), modules.begin() + settings_.active);
  }
  return path;
}

Path Tournament::mutated(Path path) {
  const int modules = settings_.modules, active = settings_.active;
  for (int i = 0; i < std::ssize(path); ++i) {
    if (random_.uniform() >= settings_.mutation_rate) continue;
    if (!frozen_.empty() && random_.uniform() < settings_.reuse_chance) {
      const Path& earlier = frozen_[random_.below(static_cast<int>(frozen_.size()))];
      path[i] = earlier[i / active * active + random_.below(active)];
    } else {
      path[i] = (path[i] + random_.below(5) - 2 + 2 * modules) % modules;
    }
  }
  return path;
}

Variant Tournament::variant_of(const Path& path) const {
  Variant variant(static_cast<std::size_t>(settings_.layers) * settings_.modules, kIdle);
  const auto mark = [&](const Path& marked, Use use) {
    for (int i = 0; i < std::ssize(marked); ++i)
      variant[i / settings_.active * settings_.modules + marked[i]] = use;
  };
  mark(path, kTrained);
  for (const Path& earlier : frozen_) mark(earlier, kFrozen);
  return variant;
}

Variant Tournament::variant_for(int actor) {
  while (std::ssize(entrants_) <= actor)
    entrants_.push_back({entrants_.empty() ? champion_ : random_path()});
  return variant_of(entrants_[actor].path);
}

void Tournament::hear(int actor, const Variant& variant, double episode_return) {
  if (variant != variant_for(actor)) return;
  Score& score = entrants_[actor].score;
  score.total += episode_return;
  if (++score.episodes < settings_.episodes) return;
  score = {.fitness = score.total / static_cast<double>(score.episodes)};
  champion_ = std::ranges::max_element(entrants_, {}, [](const Entrant& each) {
                return each.score.fitness;
              })->path;
  contest(entrants_[actor]);
}

void Tournament::contest(Entrant& challenger) {
  std::vector<const Entrant*> rivals;
  for (const Entrant& other : entrants_) {
    if (&other != &challenger) rivals.push_back(&other);
  }
  random_.shuffle(std::span(rivals));
  rivals.resize(std::min<std::size_t>(rivals.size(), settings_.rivals));
  const Entrant* winner = &challenger;
  for (const Entrant* rival : rivals) {
    if (rival->score.fitness > winner->score.fitness) winner = rival;
  }
  if (winner == &challenger) return;
  challenger = {mutated(winner->path)};
  ++replacements_;
}

void Tournament::dismiss(int actor) {
  if (actor < std::ssize(entrants_)) entrants_[actor].score = {};
}

std::vector<std::string> Tournament::begin_next_task() {
  frozen_.push_back(std::exchange(champion_, random_path()));
  entrants_.clear();
  std::vector<std::string> kept;
  for (int task = 0; task < std::ssize(frozen_); ++task) {
    kept.push_back(task_prefix(task));
    for (int i = 0; i < std::ssize(frozen_[task]); ++i)
      kept.push_back(module_prefix(i / settings_.active, frozen_[task][i]));
  }
  return kept;
}

std::vector<std::pair<std::string, double>> Tournament::metrics() const {
  Variant trained(best().size(), kIdle);
  for (const Entrant& entrant : entrants_) {
    const Variant own = variant_of(entrant.path);
    for (std::size_t i = 0; i < own.size(); ++i) trained[i] |= own[i];
  }
  return {{"modules_in_training", static_cast<double>(std::ranges::count(trained, kTrained))},
          {"paths_replaced", static_cast<double>(replacements_)}};
}

std::string Tournament::picture() const {
  std::vector<Path> best = frozen_, population;
  best.push_back(champion_);
  for (const Entrant& entrant : entrants_) population.push_back(entrant.path);
  return draw_paths(settings_, best, population);
}

void Tournament::save(ByteWriter& writer) const {
  writer.write(random_);
  writer.write(replacements_);
  writer.write(champion_);
  writer.write(std::uint64_t{frozen_.size()});
  for (const Path& path : frozen_) writer.write(path);
  writer.write(std::uint64_t{entrants_.size()});
  for (const Entrant& entrant : entrants_) {
    writer.write(entrant.path);
    writer.write(entrant.score);
  }
}

void Tournament::load(ByteReader& reader) {
  const auto read_path = [&] {
    Path path;
    reader.read(path);
    const auto is_module = [&](int module) { return module >= 0 && module < settings_.modules; };
    if (path.size() != champion_.size() || !std::ranges::all_of(path, is_module))
      throw Error("a saved path does not fit the network");
    return path;
  };
  std::uint64_t count = 0;
  reader.read(random_);
  reader.read(replacements_);
  champion_ = read_path();
  for (reader.read(count); count > 0; --count) frozen_.push_back(read_path());
  for (reader.read(count); count > 0; --count)
    reader.read(entrants_.emplace_back(Entrant{read_path()}).score);
}

}  // namespace troupe::pathnet

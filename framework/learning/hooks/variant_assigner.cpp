#include "variant_assigner.h"

#include <algorithm>
#include "roles.h"

namespace troupe {
namespace {

class VariantUpdater final : public Updater {
 public:
  VariantUpdater(LearnerHook::UpdaterFactory make, const LearnerState& state)
      : make_(std::move(make)), state_(state), metrics_(state.experiment.model.metrics.size()) {}

  void send_ahead(Delivery& delivery) override {
    if (auto* rollout = std::get_if<Rollout>(&delivery.payload))
      rollout->send_ahead(state_.store.device());
  }

  bool begin(const Round& round) override {
    metrics_.clear();
    updates_ = 0;
    const std::atomic<bool> never(false);  // no halt, as earlier updates could not be undone
    const std::int64_t rows = state_.experiment.rollout_rows();
    for (std::int64_t i = 0; i < std::ssize(round.batch); ++i) {
      const std::span<const DeliveryPtr> one = round.batch.subspan(i, 1);
      const std::int64_t steps = round.position.steps + i * rows;
      Updater& updater = updater_for(*one[0]);
      updater.begin({one, {steps, steps + rows, steps / rows}, round.random.fork(i), never});
      updates_ += updater.end(one, metrics_);
    }
    return true;
  }

  std::int64_t end(std::span<const DeliveryPtr> /*batch*/, MetricMeans& metrics) override {
    metrics.add(metrics_);
    return updates_;
  }

 private:
  using Entry = std::pair<Role, std::shared_ptr<Updater>>;

  /// Returns the updater for a delivery. One is kept while it is the last that some actor used.
  Updater& updater_for(const Delivery& delivery) {
    const auto fits = [&](const Entry& entry) {
      return entry.second && entry.first == delivery.role;
    };
    Entry& own = by_actor_[delivery.actor];
    if (fits(own)) return *own.second;
    own = {};
    const auto same =
        std::ranges::find_if(by_actor_, [&](const auto& each) { return fits(each.second); });
    own = same != by_actor_.end() ? same->second : Entry{delivery.role, make_(delivery.role)};
    return *own.second;
  }

  LearnerHook::UpdaterFactory make_;
  const LearnerState& state_;
  std::map<int, Entry> by_actor_;
  MetricMeans metrics_;
  std::int64_t updates_ = 0;
};

}  // namespace

VariantAssigner::VariantAssigner(LearnerState& state)
    : state_(state),
      director_(as_directed(*state.experiment.model.agent)
                    ->make_director(state.experiment.random(Stream::directing))) {}

LearnerHook::UpdaterFactory VariantAssigner::wrap(UpdaterFactory make) {
  return [this, make](const Role&) { return std::make_unique<VariantUpdater>(make, state_); };
}

void VariantAssigner::assign(Delivery& delivery) {
  delivery.role.variant = director_->variant_for(delivery.actor);
}

void VariantAssigner::count(const Delivery& delivery) {
  Assignment& assignment = assignments_[delivery.actor];
  if (assignment.variant != delivery.role.variant) assignment = {delivery.role.variant};
  // An episode this short began in this variant, however early in the rollout it ended.
  for (const Episode& episode : delivery.report.episodes) {
    if (episode.length <= assignment.steps + 1)
      director_->hear(delivery.actor, assignment.variant, episode.total_reward);
  }
  assignment.steps += state_.experiment.model.traits.rollout_steps;
}

bool VariantAssigner::between_rounds() {
  if (state_.task == task()) return false;
  assignments_.clear();
  finished_.push_back(director_->best());
  std::vector<std::string> kept = director_->begin_next_task();
  kept.emplace_back(NormalizedColumn::kScope);
  Random random =
      state_.experiment.random(Stream::weights).fork(~static_cast<std::uint64_t>(task()));
  for (const Variable& variable : state_.store.layout().variables()) {
    const auto holds = [&](const std::string& prefix) { return variable.name.starts_with(prefix); };
    if (std::ranges::none_of(kept, holds))
      state_.store.initialize_again(variable, Random(random.bits()));
  }
  ++state_.reinitializations;
  state_.make_statistics(task());
  return true;
}

void VariantAssigner::on_actor_left(int actor) {
  assignments_.erase(actor);
  director_->dismiss(actor);
}

void VariantAssigner::report(Progress& progress) const {
  std::ranges::move(director_->metrics(), std::back_inserter(progress.learning));
}

void VariantAssigner::save(NamedTensors& checkpoint) const {
  for (std::int64_t each = 0; each <= task(); ++each) {
    checkpoint[variant_tensor(each)] =
        tensor_of(DType::i32, each < task() ? finished_[each] : director_->best());
  }
  std::vector<std::byte> bytes;
  ByteWriter writer(bytes);
  writer.write(std::uint64_t{assignments_.size()});
  for (const auto& [actor, assignment] : assignments_) {
    writer.write(actor);
    writer.write(assignment.variant);
    writer.write(assignment.steps);
  }
  director_->save(writer);
  checkpoint[kDirectorTensor] = tensor_of(DType::u8, bytes);
}

void VariantAssigner::load(NamedTensors& checkpoint) {
  while (task() + 1 < tasks_begun_in(checkpoint))
    finished_.push_back(variant_in(checkpoint, task()));
  ByteReader reader(require_tensor(checkpoint, kDirectorTensor, {DType::u8, {-1}}).bytes);
  std::uint64_t count = 0;
  for (reader.read(count); count > 0; --count) {
    int actor = 0;
    reader.read(actor);
    reader.read(assignments_[actor].variant);
    reader.read(assignments_[actor].steps);
  }
  director_->load(reader);
  if (!reader.at_end()) throw Error("the director's load read less than its save wrote");

  // Workers do not survive a resume, so their actors are dismissed.
  while (!assignments_.empty() && assignments_.rbegin()->first >= state_.experiment.actors.count)
    on_actor_left(assignments_.rbegin()->first);
  state_.make_statistics(task());
  // Tasks may have been added to the config since, and those have variables of their own.
  state_.store.initialize(state_.experiment.random(Stream::weights));
  checkpoint.merge(state_.store.export_tensors());
}

std::unique_ptr<LearnerHook> make_variant_assigner(LearnerState& state) {
  return std::make_unique<VariantAssigner>(state);
}

}  // namespace troupe

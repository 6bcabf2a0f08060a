#include "peers.h"

#include <algorithm>

namespace troupe {
namespace {

/// Applies `pass`, which writes or reads, to each value that travels. The learners are one program
/// in one job, so nothing that arrives is checked.
template <class SomeDelivery, class Pass, class PassSize>
void pass_over(SomeDelivery& delivery, bool with_rollout, Pass pass, PassSize pass_size) {
  auto& report = delivery.report;
  pass(delivery.actor, delivery.role.task, report.state, report.unlisted, report.game_steps);
  pass_size(report.episodes);
  for (auto& episode : report.episodes) pass(episode.total_reward, episode.length, episode.metrics);
  pass_size(report.moments);
  for (auto& moments : report.moments)
    pass(moments.count, moments.mean, moments.squares, moments.low, moments.high);
  if (!with_rollout) return;
  auto& rollout = delivery.rollout();
  for (auto* table : {&rollout.seen, &rollout.acted}) {
    for (auto& column : *table) pass(column.bytes);
  }
  pass(rollout.final_rows, rollout.streams);
  for (auto& column : rollout.finals) pass(column);
}

void write_delivery(std::vector<std::byte>& bytes, const Delivery& delivery, bool is_dropped,
                    bool with_rollout) {
  ByteWriter writer(bytes);
  writer.write(is_dropped);
  pass_over(
      delivery, with_rollout, [&](const auto&... values) { (writer.write(values), ...); },
      [&](const auto& list) { writer.write(list.size()); });
}

}  // namespace

void Peers::hold_dropped(const Delivery& delivery) { write_delivery(held_, delivery, true, false); }

DeliveryPtr Peers::read_next(ByteReader& reader, bool with_rollout) {
  if (taken_ == pool_.size()) pool_.push_back(std::make_shared<Delivery>());
  Delivery& delivery = *pool_[taken_];
  const Model& model = experiment_->model;
  if (with_rollout && delivery.rollout().steps == 0) {
    delivery.rollout() =
        model.make_rollout(model.traits.rollout_steps, experiment_->actors.streams_each());
  }
  const auto read_size = [&](auto& list) {
    std::size_t size = 0;
    reader.read(size);
    list.resize(size);
  };
  pass_over(
      delivery, with_rollout, [&](auto&... values) { (reader.read(values), ...); }, read_size);
  return pool_[taken_++];
}

bool Peers::exchange(std::span<const DeliveryPtr> own, bool goes_on) {
  for (const DeliveryPtr& delivery : own) write_delivery(held_, *delivery, false, with_rollouts_);
  const auto all = group_->share(held_, goes_on);
  held_.clear();
  if (!all) return false;
  batch_.assign(own.begin(), own.end());
  dropped_.clear();
  taken_ = 0;
  for (int rank = 0; rank < group_->size(); ++rank) {
    for (ByteReader reader((*all)[rank]); !reader.at_end();) {
      bool is_dropped = false;
      reader.read(is_dropped);
      if (!is_dropped && rank == group_->rank()) break;
      (is_dropped ? dropped_ : batch_).push_back(read_next(reader, with_rollouts_ && !is_dropped));
    }
  }
  std::ranges::stable_sort(batch_, {}, &Delivery::actor);
  return true;
}

}  // namespace troupe

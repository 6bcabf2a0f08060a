#include "dispatcher.h"

#include <algorithm>

#include "delivery_codec.h"
#include "require.h"

namespace troupe {

Dispatcher::Dispatcher(ExperimentPtr experiment, WorkerIds ids)
    : experiment_(std::move(experiment)), ids_(std::move(ids)), owed_(ids_.actors.size()) {}

std::optional<CreditPacket> Dispatcher::next() {
  if (waiting_.empty()) return std::nullopt;
  const bool takes_newest = experiment_->actors.sync == Sync::async;
  const SnapshotPtr snapshot = (takes_newest ? waiting_.back() : waiting_.front()).snapshot;
  CreditPacket credits;
  if (snapshot->version != sent_version_) {
    if (std::exchange(on_its_way_, true)) return std::nullopt;
    sent_version_ = snapshot->version;
    credits.snapshot = snapshot;
  }
  for (; !waiting_.empty(); waiting_.pop_front()) {
    Credit& credit = waiting_.front();
    if (!takes_newest && credit.snapshot->version != sent_version_) break;
    const auto place =
        std::ranges::lower_bound(ids_.actors, credit.delivery->actor) - ids_.actors.begin();
    credit.delivery->version = sent_version_;
    credit.delivery->worker = ids_.worker;
    credits.places.push_back(static_cast<int>(place));
    credits.roles.push_back(credit.delivery->role);
    owed_.at(place).push_back(std::move(credit.delivery));
  }
  return credits;
}

void Dispatcher::snapshot_taken() {
  require(std::exchange(on_its_way_, false), "it acknowledged a snapshot that was not sent");
}

DeliveryPtr Dispatcher::receive(const Packet& packet) {
  const int place = place_of_delivery(packet);
  require(place >= 0 && place < std::ssize(owed_) && !owed_[place].empty(),
          "it delivered a rollout that it was not granted");
  DeliveryPtr delivery = std::move(owed_[place].front());
  owed_[place].pop_front();
  read_delivery(packet, *experiment_, *delivery);
  return delivery;
}

}  // namespace troupe

#include "cpu/thread_team.h"

#include <chrono>
#include <optional>
#include <utility>

#include "cpu/float_mode.h"
#include "cpu/spinning.h"

namespace troupe {
namespace {

thread_local ThreadTeam* own_team = nullptr;

}  // namespace

void ThreadTeam::add_this_thread(ThreadTeam* team) { own_team = team; }

void ThreadTeam::share(const SharedWork& work) {
  ThreadTeam* team = work.parts > 1 ? own_team : nullptr;
  if (team != nullptr && !team->led_.exchange(true, std::memory_order_acquire)) {
    const bool offers = team->offers_to_skip_ == 0;
    offers ? team->lead(work) : void(--team->offers_to_skip_);
    team->led_.store(false, std::memory_order_release);
    if (offers) return;
  }
  for (int part = 0; part < work.parts; ++part) work.run(work.context, part, 0);
}

void ThreadTeam::lead(const SharedWork& work) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  work_ = &work;
  float_mode_ = FloatMode::current();
  threads_joined_.store(1, std::memory_order_relaxed);
  parts_helped_.store(0, std::memory_order_relaxed);
  Offer offer{offer_.load().number + 1, 1, static_cast<std::uint16_t>(work.parts)};
  offer_ = offer;
  wake_(work.parts - 1);

  work.run(work.context, 0, 0);
  for (offer = offer_; offer.is_open();) {
    const auto rest = static_cast<std::uint16_t>(offer.front + 1);
    if (!offer_.compare_exchange_weak(offer, {offer.number, rest, offer.back})) continue;
    work.run(work.context, offer.front, 0);
    offer = offer_;
  }
  const Clock::time_point done = Clock::now();
  const auto all_helped = [&] {
    return parts_helped_.load(std::memory_order_acquire) == work.parts - offer.back;
  };
  while (!all_helped()) spin_once(all_helped);
  // A helper that loses its core to another process holds everything up, so go without for a while.
  constexpr std::chrono::microseconds kLongWait{500};
  if (Clock::now() - done > 2 * (done - start) + kLongWait) offers_to_skip_ = 100;
}

void ThreadTeam::help() {
  std::optional<std::uint32_t> joined;
  int thread = 0;
  for (Offer offer = offer_; offer.is_open() && offer.number == joined.value_or(offer.number);) {
    const auto part = static_cast<std::uint16_t>(offer.back - 1);
    if (!offer_.compare_exchange_weak(offer, {offer.number, offer.front, part})) continue;
    if (!std::exchange(joined, offer.number)) thread = threads_joined_++;
    {
      const FloatMode mode(float_mode_);
      work_->run(work_->context, part, thread);
    }
    parts_helped_.fetch_add(1, std::memory_order_release);
    offer = offer_;
  }
}

}  // namespace troupe

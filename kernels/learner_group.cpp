#include "learner_group.h"

#include <fmt/core.h>

#include <algorithm>

namespace troupe {

bool LearnerGroup::vote(bool goes_on) {
  if (over_) return false;
  const char own = goes_on ? 1 : 0;
  std::string votes(size(), 0);
  collectives_->gather(&own, votes.data(), 1);
  over_ = collectives_->has_given_up() || std::ranges::count(votes, 0) > 0;
  outvoted_ = over_ && goes_on && !collectives_->has_given_up();
  return !over_;
}

std::vector<LearnerGroup::Bytes> LearnerGroup::gather(std::span<const std::byte> own) {
  const std::uint64_t own_size = own.size();
  std::vector<std::uint64_t> sizes(size());
  collectives_->gather(&own_size, sizes.data(), sizeof own_size);
  if (collectives_->has_given_up()) return {};
  Bytes padded(own.begin(), own.end());
  padded.resize(std::ranges::max(sizes));
  Bytes all(padded.size() * sizes.size());
  collectives_->gather(padded.data(), all.data(), padded.size());
  if (collectives_->has_given_up()) return {};
  std::vector<Bytes> each;
  for (const std::uint64_t bytes : sizes) {
    const std::byte* first = all.data() + each.size() * padded.size();
    each.emplace_back(first, first + bytes);
  }
  return each;
}

std::optional<std::vector<LearnerGroup::Bytes>> LearnerGroup::share(std::span<const std::byte> own,
                                                                    bool goes_on) {
  if (!vote(goes_on)) return std::nullopt;
  std::vector<Bytes> all = gather(own);
  if (all.empty()) return std::nullopt;
  return all;
}

void LearnerGroup::part(const Parting& own) {
  if (parting_) return;
  parting_ = {"signal"};  // the only cause of giving up
  const std::string text = own.reason + '\n' + own.error;
  const std::vector<Bytes> all = gather(std::as_bytes(std::span(text)));
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    const std::string_view its(reinterpret_cast<const char*>(all[rank].data()), all[rank].size());
    const std::size_t end = its.find('\n');
    if (end == 0) continue;
    parting_ = {std::string(its.substr(0, end)),
                fmt::format("learner {}: {}", rank, its.substr(end + 1))};
    return;
  }
}

std::optional<LearnerGroup::Parting> LearnerGroup::others_parting() {
  if (!outvoted_) return std::nullopt;
  part({});
  return parting_;
}

bool LearnerGroup::leave(const Parting& own) {
  // After an error within an update, the others may be stuck in an exchange that this one missed.
  constexpr int kSecondsAfterError = 30;
  if (own.reason == "error" && !over_) collectives_->limit_next_wait(kSecondsAfterError);
  vote(false);
  part(own);
  gather({});
  return !collectives_->has_given_up();
}

}  // namespace troupe

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collectives.h"

namespace troupe {

/// The learners of one run, as one of them sees it. One thread uses it at a time.
///
/// None can wait for ever on another that has stopped, because all other exchanges follow a vote.
/// A learner that stops, for whatever reason, votes no. That meets the others' next vote wherever
/// they are, and from then on they exchange nothing but their reasons.
class LearnerGroup {
 public:
  using Bytes = std::vector<std::byte>;

  /// Why a learner stopped. `reason` is as in a run's summary, and `error` is set for "error".
  struct Parting {
    std::string reason, error;
  };

  explicit LearnerGroup(std::shared_ptr<Collectives> collectives)
      : collectives_(std::move(collectives)) {}

  int rank() const { return collectives_->rank(); }
  int size() const { return collectives_->size(); }
  /// Use it only for what every learner does without fail after a vote that has passed.
  Collectives& collectives() { return *collectives_; }

  /// Returns whether all learners go on. Once it is false, it stays so.
  bool vote(bool goes_on);
  /// Votes, and gives every learner's bytes if that passes.
  std::optional<std::vector<Bytes>> share(std::span<const std::byte> own, bool goes_on = true);

  /// Set if a vote has failed though this learner would have gone on. The first such call waits
  /// until the others `leave`.
  std::optional<Parting> others_parting();
  /// Every learner calls this in the end. It returns once all have, so none ends its process while
  /// rank 0 is still saving. If it returns false, they have not heard, and the launcher must end
  /// them.
  bool leave(const Parting& own);

 private:
  std::vector<Bytes> gather(std::span<const std::byte> own);
  void part(const Parting& own);

  std::shared_ptr<Collectives> collectives_;
  bool over_ = false, outvoted_ = false;
  std::optional<Parting> parting_;  ///< That of the first learner that had a reason.
};

}  // namespace troupe

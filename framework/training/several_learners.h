// Starting a run on several learners. Rank 0 opens it as any run is opened, and the others begin as
// copies of its learner. They keep no folder, and neither log nor evaluate.
#pragma once

#include "session.h"

namespace troupe {

/// What these functions throw once another learner has stopped.
class Outvoted : public Error {
 public:
  explicit Outvoted(const std::optional<LearnerGroup::Parting>& parting)
      : Error(parting && parting->reason == "error" ? parting->error
                                                    : "another learner has stopped") {}
};

/// Every learner calls this first. Throws `ConfigError` if its config is not that of rank 0.
void require_same_config(const Experiment& experiment);

/// Opens a learner's device. On rank 0 it also tells the others which kind to take.
std::unique_ptr<Device> open_for_learner(const Experiment& experiment, const std::string& device);
/// Sends the state of rank 0, whose session is open.
void lead_learners(Session& session);

/// The other side of those two. `neighbours` is the number of lower ranks on this machine, which
/// have taken the GPUs before this one's.
Session follow_rank_zero(const Experiment& experiment, int neighbours, const Notice& notice);

}  // namespace troupe

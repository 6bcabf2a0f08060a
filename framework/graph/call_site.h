#pragma once

#include <string>
#include <vector>

namespace troupe {

/// Where a user's code was when it added to a graph.
class CallSite {
 public:
  CallSite() = default;
  /// The present place. Only what has been called since `outer` was taken counts.
  static CallSite here(const CallSite& outer = {});

  /// Such as " (at my_agent.cpp:42)", for the innermost call from outside this library. It is
  /// empty if there is none, or if addr2line or the line numbers are missing.
  std::string describe() const;

 private:
  std::vector<void*> frames_;  ///< Innermost first.
};

}  // namespace troupe

#pragma once

#include <cstdint>

#include "troupe/op.h"
#include "troupe/random.h"

namespace troupe::math {

/// Deals the units of a batch, which are rows or sequences, into minibatches.
///
/// From a random place on, the units are cut into as many groups of neighbours as a minibatch has
/// units, and each group gives one at random to each minibatch. So an epoch uses every unit once,
/// a minibatch reads memory front to back, and no element depends on another.
class Dealer {
 public:
  /// The attributes are those of the op "deal".
  explicit Dealer(const Attributes& attributes)
      : units_(static_cast<int>(attributes.integer("units"))),
        groups_(static_cast<int>(attributes.integer("size"))),
        steps_(static_cast<int>(attributes.integer("steps"))),
        envs_(static_cast<int>(attributes.integer("envs"))),
        whole_(units_ / groups_),
        rest_(units_ % groups_) {
    int bits = 0;
    while (1 << bits < whole_ + (rest_ > 0 ? 1 : 0)) ++bits;
    mask_ = (1U << bits) - 1;
    shift_ = (bits + 1) / 2;
  }

  /// The unit that `group` gives to a minibatch, in the epoch that `random` stands for.
  constexpr int unit(const Random& random, std::uint64_t minibatch, int group) const {
    const unsigned members = whole_ + (group < rest_ ? 1 : 0);
    const std::uint64_t bits = random.at(group + 1);
    // Each of these steps permutes the numbers up to the mask, so the walk ends among the members.
    auto place = static_cast<unsigned>(minibatch < members ? minibatch : 0);
    do {
      place =
          (place * (static_cast<unsigned>(bits) | 1) + static_cast<unsigned>(bits >> 20)) & mask_;
      place ^= place >> shift_;
      place = place * (static_cast<unsigned>(bits >> 10) | 1) & mask_;
    } while (place >= members);
    place = turned(place, bits, members);  // which makes every member exactly as likely
    const unsigned first = group * whole_ + (group < rest_ ? group : rest_);
    return static_cast<int>(turned(first + place, random.at(0), units_));
  }

  /// The row of the batch at which a unit begins. Each further step lies `envs` rows later.
  constexpr int first_row(int unit) const {
    return steps_ == 1 ? unit : unit / envs_ * steps_ * envs_ + unit % envs_;
  }
  constexpr int envs() const { return envs_; }

 private:
  /// Adds a random number, modulo `count`.
  static constexpr unsigned turned(unsigned place, std::uint64_t bits, unsigned count) {
    place += static_cast<unsigned>((bits >> 32) * count >> 32);
    return place < count ? place : place - count;
  }

  int units_, groups_, steps_, envs_, whole_, rest_;
  unsigned mask_;
  int shift_;
};

}  // namespace troupe::math
